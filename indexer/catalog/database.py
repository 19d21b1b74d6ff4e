"""Connections to SQLite or PostgreSQL, and bringing a catalog's schema up to date."""

from importlib import resources
from pathlib import Path
from typing import Any

import sqlalchemy as sql

from detector.common.errors import TextualityError, missing_extra
from indexer.catalog import schema
from indexer.text.schema import FULL_TEXT

_VERSION = sql.Table(
    "alembic_version", sql.MetaData(), sql.Column("version_num", sql.String(32), primary_key=True)
)


def sqlite_engine(path: Path) -> sql.Engine:
    engine = sql.create_engine(sql.URL.create("sqlite", database=str(path)), max_overflow=-1)

    @sql.event.listens_for(engine, "connect")
    def configure(connection: Any, _: Any) -> None:
        # The driver's own transactions leave out reads and schema changes.
        connection.isolation_level = None
        for setting in ("busy_timeout=30000", "journal_mode=WAL", "foreign_keys=ON"):
            connection.execute(f"PRAGMA {setting}")

    @sql.event.listens_for(engine, "begin")
    def begin(connection: sql.Connection) -> None:
        connection.exec_driver_sql("BEGIN")

    return engine


def postgresql_engine(url: str) -> sql.Engine:
    scheme, _, rest = url.partition("://")
    if scheme.partition("+")[0] not in ("postgres", "postgresql"):
        raise TextualityError("TEXTUALITY_DATABASE_URL must start with postgresql://.")
    try:
        return sql.create_engine(
            f"postgresql+psycopg://{rest}",
            isolation_level="REPEATABLE READ",
            pool_pre_ping=True,
            max_overflow=45,
            connect_args={"connect_timeout": 5},
        )
    except ImportError as error:
        raise missing_extra("A PostgreSQL catalog", "postgres") from error


def revision(connection: sql.Connection) -> str | None:
    if not sql.inspect(connection).has_table(_VERSION.name):
        return None
    return connection.scalar(_VERSION.select())


def create(connection: sql.Connection) -> None:
    """The newest schema at once: importing Alembic takes longer than a small job does."""
    schema.metadata.create_all(connection, checkfirst=False)
    for statement in FULL_TEXT[connection.dialect.name]:
        connection.exec_driver_sql(statement)
    _VERSION.create(connection)
    connection.execute(_VERSION.insert().values(version_num=schema.REVISION))


def migrate(connection: sql.Connection) -> None:
    from alembic import command, config

    shipped = Path(str(resources.files("indexer"))) / "migrations"
    folder = shipped if shipped.exists() else shipped.parents[1] / "migrations"
    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", str(folder).replace("%", "%%"))
    command.upgrade(settings, "head")
