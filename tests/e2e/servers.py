"""Debian's Prometheus and ClickHouse, on loopback ports and in a directory of the test's own."""

import contextlib
import json
import socket
import urllib.parse
import urllib.request

import pytest
from harness import ROOT, wait_until


def program(path):
    found = ROOT / "build/servers/usr" / path
    if not found.exists():
        pytest.skip(f"no {found.name}: ./dev test unpacks it")
    return found


@contextlib.contextmanager
def reserved_port():
    """Bound, so that the kernel gives it to no other test. A server may still listen on it."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


def fetch(url):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
        url, timeout=60
    ) as reply:
        return reply.read().decode()


def start_server(track, command, port):
    log = track.root / "server.log"
    server = track.start(["sh", "-c", f'exec "$@" >{log} 2>&1', "sh", *command])

    def listens():
        assert server.poll() is None, log.read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    wait_until(listens, "the server listens")


class Prometheus:
    def __init__(self, track, target):
        job = {"job_name": "trackd", "static_configs": [{"targets": [target]}]}
        settings = {"global": {"scrape_interval": "200ms"}, "scrape_configs": [job]}
        (track.root / "prometheus.yml").write_text(json.dumps(settings))
        flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=tsdb"]
        with reserved_port() as self.port:
            flags.append(f"--web.listen-address=127.0.0.1:{self.port}")
            start_server(track, [program("bin/prometheus"), *flags], self.port)

    def query(self, expression):
        """Values by their kernel; empty until it is ready."""
        url = f"http://127.0.0.1:{self.port}/api/v1/query?query={urllib.parse.quote(expression)}"
        try:
            series = json.loads(fetch(url))["data"]["result"]
        except urllib.error.HTTPError as error:
            if error.code != 503:
                raise
            series = []
        return {one["metric"].get("kernel"): float(one["value"][1]) for one in series}


class ClickHouse:
    def __init__(self, track):
        self.track, settings = track, track.root / "clickhouse.xml"
        with reserved_port() as self.port:
            settings.write_text(self.settings())
            command = [program("sbin/clickhouse-server"), f"--config-file={settings}"]
            start_server(track, command, self.port)

    def settings(self):
        return f"""<yandex>
            <logger><console>1</console><level>warning</level></logger>
            <listen_host>127.0.0.1</listen_host><tcp_port>{self.port}</tcp_port>
            <path>{self.track.root}/clickhouse/</path><mark_cache_size>1000000</mark_cache_size>
            <users_config>clickhouse.xml</users_config>
            <profiles><default/></profiles><quotas><default/></quotas>
            <users><default><password/><networks><ip>127.0.0.1</ip></networks>
                <profile>default</profile><quota>default</quota></default></users></yandex>"""

    def client(self, *options, stdin=""):
        address = ["--host=127.0.0.1", f"--port={self.port}"]
        return self.track.call(["clickhouse-client", *address, *options], input=stdin).stdout

    def rows(self, query):
        options = ["--format=JSONEachRow", "--output_format_json_quote_64bit_integers=0"]
        return list(map(json.loads, self.client(*options, "--query", query).splitlines()))
