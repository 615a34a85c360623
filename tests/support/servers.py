"""Real database servers on loopback, for the tests and the benchmark."""

import glob
import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import urllib.request
from contextlib import suppress
from pathlib import Path

import psycopg


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_for(condition, seconds, what):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(OSError, psycopg.OperationalError):
            if result := condition():
                return result
        time.sleep(0.05)
    raise TimeoutError(f"gave up waiting for {what}")


class PostgreSQL:
    PASSWORD = "s3cr3t-pw"

    @staticmethod
    def programs():
        initdb = shutil.which("initdb") or max(glob.glob("/usr/lib/postgresql/*/bin/initdb"), default=None)
        return initdb and Path(initdb).resolve().parent

    def __init__(self, *settings):
        self.folder = Path(tempfile.mkdtemp(prefix="dp-ledger-postgresql-"))
        self.port = free_port()
        self._settings = [word for setting in settings for word in ("-c", setting)]
        self._databases, self._dropped = 0, 0
        self._as = {"cwd": self.folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        (self.folder / "password").write_text(self.PASSWORD)
        if os.geteuid() == 0:  # PostgreSQL will not run as root.
            self._as["user"] = "nobody"
            for path in (self.folder, self.folder / "password"):
                shutil.chown(path, "nobody")
        options = ["-U", "owner", "--pwfile=password", "-A", "scram-sha-256", "-E", "UTF8", "--locale=C", "--no-sync"]
        subprocess.run([self.programs() / "initdb", "-D", "data", *options], check=True, **self._as)

    def start(self):
        command = [self.programs() / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        self.process = subprocess.Popen([*command, *self._settings], **self._as)
        wait_for(lambda: self.execute("postgres", "SELECT 1"), 60, "PostgreSQL")
        return self

    def kill(self):
        """kill -9 the server and all its children, as a power cut would, short of losing the page cache."""
        self.process.send_signal(signal.SIGSTOP)
        children = subprocess.run(["pgrep", "-P", str(self.process.pid)], capture_output=True, text=True).stdout.split()
        for pid in [*map(int, children), self.process.pid]:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        self.process.wait()
        time.sleep(0.5)  # The children are not ours to wait for, and hold the shared memory until they are gone.

    def __enter__(self):
        return self.start()

    def __exit__(self, *error):
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()
        shutil.rmtree(self.folder)

    def url(self, database, user="owner"):
        return f"postgresql://{user}:{self.PASSWORD}@127.0.0.1:{self.port}/{database}"

    def execute(self, database, sql):
        with psycopg.connect(self.url(database), autocommit=True) as connection:
            cursor = connection.execute(sql)
            return cursor.fetchall() if cursor.description else None

    def new_database(self, encoding="UTF8", template="template0"):
        self._databases += 1
        # Copying the files takes half as long as the default since version 15. Earlier versions always copy them.
        strategy = "STRATEGY FILE_COPY" if int((self.folder / "data/PG_VERSION").read_text()) >= 15 else ""
        name = f"db{self._databases}"
        self.execute("postgres", f"CREATE DATABASE {name} TEMPLATE {template} ENCODING '{encoding}' {strategy}")
        return self.url(name)

    def drop_new_databases(self):
        """Drop every database that `new_database` has made since the last call."""
        while self._dropped < self._databases:
            self._dropped += 1
            self.execute("postgres", f"DROP DATABASE db{self._dropped} WITH (FORCE)")


class PgBouncer:
    """A pooler in transaction mode. It has one connection to the server for each login, which clients share in turn.

    With `fixed_user`, it logs in to the server as that user, whoever the client is.
    """

    @staticmethod
    def program():
        return shutil.which("pgbouncer", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")

    def __init__(self, server, logins=("owner",), fixed_user=None):
        self.port, self._server = free_port(), server
        (server.folder / "users").write_text("".join(f'"{login}" "{server.PASSWORD}"\n' for login in logins))
        user = f" user={fixed_user} password={server.PASSWORD}" if fixed_user else ""
        (server.folder / "pooler.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={server.port}{user}\n[pgbouncer]\nlisten_addr = 127.0.0.1\n"
            f"listen_port = {self.port}\nunix_socket_dir =\nauth_type = scram-sha-256\nauth_file = users\n"
            "pool_mode = transaction\ndefault_pool_size = 1\n"
        )

    def __enter__(self):
        self.process = subprocess.Popen([self.program(), "pooler.ini"], **self._server._as)
        wait_for(lambda: socket.create_connection(("127.0.0.1", self.port)).close() is None, 30, "PgBouncer")
        return self

    def __exit__(self, *error):
        self.process.kill()
        self.process.wait()

    def url(self, direct):
        return direct.replace(f":{self._server.port}/", f":{self.port}/")


class TlsProxy:
    """nginx in front of a server, with the certificate in the working folder. It adds a header as a login page does."""

    @staticmethod
    def program():
        return shutil.which("nginx", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")

    def __init__(self, behind):
        self.port = free_port()
        self.url = f"https://127.0.0.1:{self.port}"
        folders = "".join(f"{kind}_temp_path .;" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        Path("nginx.conf").write_text(
            f"daemon off; master_process off; pid nginx.pid; events {{}} http {{ access_log off; {folders} server {{ "
            f"listen 127.0.0.1:{self.port} ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem; location / {{ "
            f'proxy_pass {behind}; proxy_set_header Host $http_host; proxy_set_header Authorization "Basic YTpi"; '
            "} } }"
        )

    def __enter__(self):
        self.process = subprocess.Popen([self.program(), "-p", os.getcwd(), "-c", "nginx.conf", "-e", "stderr"])
        wait_for(lambda: socket.create_connection(("127.0.0.1", self.port)).close() is None, 30, "nginx")
        return self

    def __exit__(self, *error):
        self.process.kill()
        self.process.wait()


class Trino:
    @staticmethod
    def prefix():
        """The conda prefix that holds trino-server."""
        program = shutil.which("trino-server")
        prefix = os.environ.get("TRINO_PREFIX") or (program and Path(program).parent.parent)
        return Path(prefix) if prefix and Path(prefix, "opt/trino-server").is_dir() else None

    def __enter__(self):
        home = self.prefix() / "opt/trino-server"
        self.folder, self.port = Path(tempfile.mkdtemp(prefix="dp-ledger-trino-")), free_port()
        (self.folder / "etc/catalog").mkdir(parents=True)
        (self.folder / "plugin").mkdir()
        for plugin in ("memory", "tpch"):
            (self.folder / "plugin" / plugin).symlink_to(home / "plugin" / plugin)
            (self.folder / f"etc/catalog/{plugin}.properties").write_text(f"connector.name={plugin}\n")
        (self.folder / "etc/config.properties").write_text(
            f"coordinator=true\nnode.environment=test\nnode.internal-address=127.0.0.1\nnode.bind-ip=127.0.0.1\n"
            f"http-server.http.port={self.port}\ndiscovery.uri=http://127.0.0.1:{self.port}\n"
        )
        command = [self.prefix() / "bin/java", "-Xmx2G", "-XX:+UseG1GC", "-Djdk.attach.allowAttachSelf=true"]
        command += ["-cp", f"{home}/lib/*", "-Dconfig=etc/config.properties", "io.trino.server.TrinoServer"]
        with open(self.folder / "log", "w") as log:
            self.process = subprocess.Popen(command, cwd=self.folder, stdout=log, stderr=log)
        try:
            wait_for(self._started, 300, "Trino")
        except BaseException:
            self.__exit__()
            raise
        return self

    def _started(self):
        if self.process.poll() is not None:
            raise RuntimeError((self.folder / "log").read_text()[-3000:])
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"http://127.0.0.1:{self.port}/v1/info", timeout=5) as reply:
            if json.load(reply)["starting"]:
                return False
        import trino

        with suppress(trino.exceptions.TrinoQueryError):  # It takes a moment more to find itself as a worker.
            return self.execute("SELECT count(*) FROM tpch.tiny.nation")

    def __exit__(self, *error):
        self.process.kill()
        self.process.wait()
        shutil.rmtree(self.folder)

    def url(self, catalog="memory/default"):
        return f"trino://tests@127.0.0.1:{self.port}/{catalog}"

    def empty(self):
        """Drop every table and view, so that no test depends on what an earlier one left."""
        listing = "SELECT table_name, table_type FROM information_schema.tables WHERE table_schema = 'default'"
        for name, kind in self.execute(listing):
            escaped = name.replace('"', '""')
            self.execute(f'DROP {"VIEW" if kind == "VIEW" else "TABLE"} "{escaped}"')

    def execute(self, sql):
        import trino

        with trino.dbapi.connect("127.0.0.1", self.port, "tests", catalog="memory", schema="default") as connection:
            return connection.cursor().execute(sql).fetchall()
