"""What the engine knows of the servers that it starts by name."""

import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol
from urllib.parse import quote

from engine.core.service import Service
from engine.core.snapshot import Lacked
from engine.environment.server_programs import Program, Wanted

HOST = "127.0.0.1"
_NAME = r"\w[\w.-]{0,62}"


@dataclass(frozen=True)
class Place:
    """Where a server runs, as its own process sees it."""

    data: Path
    port: int
    shared_network: bool
    """Other users of the machine can connect, so a password must be asked for."""


class Server(Protocol):
    wanted: Wanted
    ready_words: str
    """What it logs once it takes connections."""
    stop_signal: str

    def variables(self) -> dict[str, str]:
        """The variables by which clients usually find it."""

    def initialize(self, program: Program) -> str | None:
        """The script that makes the folder `data`, of which each call gets a copy."""

    def files(self, place: Place) -> Mapping[str, str]:
        """What to write into that copy."""

    def start(self, program: Program, place: Place) -> str: ...

    def lacked(self, log: str) -> Lacked | None:
        """What its clients have asked for in vain."""


class Postgres:
    wanted = Wanted(
        names=("postgres",),
        folders=("/usr/lib/postgresql/*/bin", "/usr/pgsql-*/bin"),
        package="postgresql",
        beside=("initdb",),
        needs=("tzdata",),  # The builds of older versions do not ask for it.
    )
    ready_words = "database system is ready to accept connections"
    stop_signal = "INT"

    def __init__(self, service: Service) -> None:
        self._port = service.wanted_port
        self._user = service.user or "postgres"
        self._password = "postgres" if service.password is None else service.password
        self._database = service.database or self._user

    def variables(self) -> dict[str, str]:
        return {
            "DATABASE_URL": _url("postgresql", self._user, self._password, self._port, self._database),
            "PGHOST": HOST,
            "PGPORT": str(self._port),
            "PGUSER": self._user,
            "PGPASSWORD": self._password,
            "PGDATABASE": self._database,
        }

    def initialize(self, program: Program) -> str:
        initdb = _not_as_root(program.path.with_name("initdb"), "-D", "data", "-U", "postgres", "-E", "UTF8")
        initdb += " --auth=trust --no-sync --lc-messages=C"
        # Small log files make the data quicker to copy. PostgreSQL 10 and older cannot set their size.
        asks_for_help = shlex.join([str(program.path.with_name("initdb")), "--help"])
        initdb += f' $(case "$({asks_for_help})" in (*--wal-segsize*) echo --wal-segsize=1;; esac)'
        # The official image sorts text as en_US does, and tests come to rely on that order.
        locales = ("en_US.UTF-8", "C.UTF-8 --locale-provider=icu --icu-locale=en-US", "C.UTF-8", "C")
        password = self._password.replace("'", "''")
        verb = "ALTER" if self._user == "postgres" else "CREATE"
        statements = [f"{verb} ROLE \"{self._user}\" LOGIN SUPERUSER CREATEDB PASSWORD '{password}'"]
        if self._database != "postgres":
            statements.append(f'CREATE DATABASE "{self._database}" OWNER "{self._user}"')
        alone = _not_as_root(
            program.path, "--single", "-F", "-D", "data", "-c", "exit_on_error=on", "postgres"
        )
        attempts = " || ".join(f"({initdb} --locale={locale})" for locale in locales)
        return f"{{ {attempts}; }} >/dev/null && printf '%s\\n' {shlex.join(statements)} | ({alone})"

    def files(self, place: Place) -> Mapping[str, str]:
        # In a network of its own it takes any password, so that the project's settings need not match.
        method = "md5" if place.shared_network and self._password else "trust"
        return {"pg_hba.conf": f"host all all all {method}\nhost replication all all {method}\n"}

    def start(self, program: Program, place: Place) -> str:
        settings = (
            *(f"port={place.port}", f"listen_addresses={HOST},::1", "unix_socket_directories="),
            *("fsync=off", "synchronous_commit=off", "full_page_writes=off", "timezone=UTC"),
            "log_line_prefix=%q%u %d ",
            "dynamic_shared_memory_type=mmap",  # Anything in /dev/shm would outlive a kill.
        )
        options = (word for setting in settings for word in ("-c", setting))
        # After a timeout, the file names a process id that the next sandbox gives to someone else.
        unlock = shlex.join(["rm", "-f", str(place.data / "postmaster.pid")])
        return f"{unlock}; {_not_as_root(program.path, '-D', place.data, *options)}"

    def lacked(self, log: str) -> Lacked | None:
        if refused := re.search(
            rf"^({_NAME}) ({_NAME}) FATAL: +(role|database) .* does not exist", log, re.M
        ):
            return Lacked(
                account=Service(name="postgres", port=self._port, user=refused[1], database=refused[2])
            )
        tables = dict.fromkeys(re.findall(rf'ERROR: +relation "({_NAME})" does not exist', log))
        return Lacked(tables=tuple(tables)[:20]) if tables else None


class Redis:
    wanted = Wanted(names=("redis-server", "valkey-server"), package="redis-server")
    ready_words = "eady to accept connections"  # Versions differ in the case of the first letter.
    stop_signal = "TERM"

    def __init__(self, service: Service) -> None:
        self._service = service

    def variables(self) -> dict[str, str]:
        service = self._service
        database = service.database or "0"
        return {"REDIS_URL": _url("redis", service.user, service.password, service.wanted_port, database)}

    def initialize(self, program: Program) -> None:
        return None

    def files(self, place: Place) -> Mapping[str, str]:
        return {}

    def start(self, program: Program, place: Place) -> str:
        user, password = self._service.user, self._service.password
        # With a `save` rule it writes its data as it stops, and the call's next command finds them.
        words = [program.path, "--port", place.port, "--bind", HOST, "--dir", place.data, "--save", "86400 1"]
        if user:
            words += ["--user", user, "on", f">{password}" if password else "nopass", "~*", "&*", "+@all"]
        elif password:
            words += ["--requirepass", password]
        return f"LC_ALL=C exec {shlex.join(map(str, words))}"

    def lacked(self, log: str) -> None:
        return None


class MySql:
    wanted = Wanted(
        names=("mysqld",),
        folders=("/usr/sbin", "/usr/libexec"),
        package="mysql-server",
        needs=("mysql-client",),
    )
    ready_words = "ready for connections. Version:"
    stop_signal = "TERM"
    _own_options: tuple[str, ...] = (
        *("--loose-mysqlx=OFF", "--loose-innodb-redo-log-capacity=8M", "--log-error-verbosity=3"),
    )

    def __init__(self, service: Service) -> None:
        self._name = service.name
        self._port = service.wanted_port
        self._user = service.user or "root"
        self._password = service.password or ""
        self._database = service.database or "test"

    def variables(self) -> dict[str, str]:
        return {
            "DATABASE_URL": _url("mysql", self._user, self._password, self._port, self._database),
            "MYSQL_HOST": HOST,
            "MYSQL_TCP_PORT": str(self._port),
            "MYSQL_USER": self._user,
            "MYSQL_PWD": self._password,
            "MYSQL_DATABASE": self._database,
        }

    def initialize(self, program: Program) -> str:
        server = shlex.quote(str(program.path))
        options = '--no-defaults --datadir="$PWD/data"'
        return f"{server} {options} --initialize-insecure --user=root --innodb-redo-log-capacity=8M"

    def files(self, place: Place) -> Mapping[str, str]:
        password = self._password.replace("\\", "\\\\").replace("'", "''")
        statements = [f"CREATE DATABASE IF NOT EXISTS `{self._database}`"]
        for account in (f"'{self._user}'@'{host}'" for host in ("localhost", HOST, "%")):
            statements += [
                f"CREATE USER IF NOT EXISTS {account}",
                f"ALTER USER {account} IDENTIFIED BY '{password}'",
                f"GRANT ALL ON *.* TO {account} WITH GRANT OPTION",
            ]
        return {"accounts.sql": "".join(f"{statement};\n" for statement in statements)}

    def start(self, program: Program, place: Place) -> str:
        options = (
            *("--no-defaults", "--user=root", f"--datadir={place.data}", f"--port={place.port}"),
            *(f"--bind-address={HOST}", "--socket=mysql.sock", f"--init-file={place.data}/accounts.sql"),
            *("--skip-log-bin", "--innodb-flush-log-at-trx-commit=2", "--character-set-server=utf8mb4"),
            *("--innodb-use-native-aio=0", "--pid-file=mysql.pid", *self._own_options),
        )
        unlock = shlex.join(["rm", "-f", str(place.data / "mysql.sock.lock")])
        return f"{unlock}; exec {shlex.join([str(program.path), *options])}"

    def first_login(self, program: Program) -> str:
        """Until an account has logged in once, MySQL refuses any client that uses neither TLS nor RSA.

        In CI, the container's health check does that.
        """
        client = ("mysqladmin", "--no-defaults", "-h", HOST, "-P", str(self._port), "-u", self._user, "ping")
        path, password = shlex.quote(str(program.path.parent)), shlex.quote(self._password)
        return f'PATH={path}:"$PATH" MYSQL_PWD={password} {shlex.join(client)}'

    def lacked(self, log: str) -> Lacked | None:
        refused = re.search(rf"Access denied for user '({_NAME})'", log)
        return Lacked(account=Service(name=self._name, user=refused[1])) if refused else None


class MariaDb(MySql):
    wanted = Wanted(names=("mariadbd",), folders=("/usr/sbin", "/usr/libexec"), package=None)
    ready_words = "ready for connections"
    _own_options = ("--innodb-log-file-size=8M",)

    def initialize(self, program: Program) -> str:
        prefix = program.path.parent.parent
        options = ("--no-defaults", f"--basedir={prefix}", "--auth-root-authentication-method=normal")
        install = shlex.join([str(prefix / "bin/mariadb-install-db"), *options, *self._own_options])
        return f'{install} --datadir="$PWD/data" --skip-test-db --skip-name-resolve'


def server_for(service: Service) -> Server:
    """`service` has no `run` command of its own."""
    kinds: dict[str, type[Postgres | Redis | MySql]]
    kinds = {"postgres": Postgres, "redis": Redis, "mysql": MySql, "mariadb": MariaDb}
    return kinds[service.name](service)


def _not_as_root(*words: str | Path) -> str:
    return shlex.join(["probe_engine_not_as_root", *map(str, words)])


def _url(scheme: str, user: str | None, password: str | None, port: int | None, database: str) -> str:
    account = quote(user or "", safe="") + (f":{quote(password, safe='')}" if password else "")
    return f"{scheme}://{account}{'@' * bool(account)}{HOST}:{port}/{quote(database, safe='')}"
