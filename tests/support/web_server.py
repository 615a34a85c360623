"""A real `dp-ledger serve` on loopback."""

import httpx

from tests.support.commands import start


class Server:
    def __init__(self, *options, port=0):
        self.process = start("serve", "--port", port, *options)
        lines = [self.process.stdout.readline() for _ in range(3)]
        assert "sign-in" in lines[2], self.process.stderr.read()
        self.link = lines[2].strip()
        self.url = self.link.partition("/sign-in")[0]

    def client(self, token=None, **options):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        return httpx.Client(base_url=self.url, headers=headers, trust_env=False, timeout=120, **options)

    def stop(self):
        """Kill it, and return what it logged."""
        self.process.kill()
        return "" if self.process.stdout.closed else "".join(self.process.communicate())

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.stop()
