"""Run by Alembic on the connection that `indexer.catalog.database.migrate` hands it."""

from alembic import context

context.configure(context.config.attributes["connection"], transactional_ddl=True)
with context.begin_transaction():
    context.run_migrations()
