"""Connections to SQLite or PostgreSQL, and bringing a catalog's schema up to date."""

import sqlite3
from importlib import resources
from pathlib import Path

import sqlalchemy as sql

from detector.common.errors import TextualityError, missing_extra
from indexer.catalog import readonly, schema
from indexer.text import schema as text_schema

_LEAST_SQLITE = (3, 24)
"""The first with ON CONFLICT."""
_VERSION = sql.Table(
    "alembic_version", sql.MetaData(), sql.Column("version_num", sql.String(32), primary_key=True)
)


def sqlite_engine(path: Path, *, writable: bool = True) -> sql.Engine:
    if sqlite3.sqlite_version_info < _LEAST_SQLITE:
        raise TextualityError(f"SQLite {sqlite3.sqlite_version} is too old: 3.24 is needed.")

    def connect() -> sqlite3.Connection:
        address = path.absolute().as_uri() if writable else readonly.address(path)
        # The driver's own transactions leave out reads and schema changes.
        connection = sqlite3.connect(
            address, timeout=30, isolation_level=None, check_same_thread=False, uri=True
        )
        if writable:
            connection.execute("PRAGMA journal_mode=WAL")
        connection.execute("PRAGMA foreign_keys=ON")
        return connection

    url = sql.URL.create("sqlite", database=str(path))
    engine = sql.create_engine(url, creator=connect, max_overflow=-1)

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
    except (ValueError, sql.exc.ArgumentError):
        # The error's own words may quote the password.
        raise TextualityError(
            "TEXTUALITY_DATABASE_URL is not of the form postgresql://user@host:port/database."
        ) from None
    except ImportError as error:
        raise missing_extra("A PostgreSQL catalog", "postgres") from error


def revision(connection: sql.Connection) -> str | None:
    if not sql.inspect(connection).has_table(_VERSION.name):
        return None
    return connection.scalar(_VERSION.select())


def create(connection: sql.Connection) -> None:
    """The newest schema at once: importing Alembic takes longer than a small job does."""
    text_schema.texts.metadata.create_all(connection, checkfirst=False)
    _VERSION.create(connection)
    connection.execute(_VERSION.insert().values(version_num=schema.REVISION))


def migrate(connection: sql.Connection, models: Path | None = None, revision: str = "head") -> None:
    """Brings a catalog to a revision. `models` is the folder of the models that it names."""
    from alembic import command, config

    shipped = Path(str(resources.files("indexer"))) / "migrations"
    folder = shipped if shipped.exists() else shipped.parents[1] / "migrations"
    settings = config.Config(attributes={"connection": connection, "models": models})
    settings.set_main_option("script_location", str(folder).replace("%", "%%"))
    command.upgrade(settings, revision)
