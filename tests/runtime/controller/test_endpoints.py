import urllib3
from prometheus_client import parser as text_format
from prometheus_client.openmetrics import parser as open_metrics

from gpusteward.cli.capabilities import reconcilers_for
from gpusteward.runtime.controller.endpoints import Endpoints
from gpusteward.runtime.controller.loop import Controller
from gpusteward.runtime.settings import Settings

AS_PROMETHEUS = {"Accept": "application/openmetrics-text;version=1.0.0", "Accept-Encoding": "gzip"}


def families(parser, response):
    parsed = parser.text_string_to_metric_families(response.data.decode())
    return {f.name: (f.type, [(s.name, s.labels) for s in f.samples]) for f in parsed}


def test_prometheus_gets_the_same_metrics_compressed_as_a_plain_client_gets():
    standby = Controller(None, reconcilers_for([], Settings()), None)
    with Endpoints(standby, "127.0.0.1", 0) as endpoints:
        url = f"http://127.0.0.1:{endpoints.server_address[1]}"
        plain, scraped = (urllib3.request("GET", f"{url}/metrics", headers=h) for h in ({}, AS_PROMETHEUS))
        assert urllib3.request("GET", f"{url}/other").status == 404

    assert plain.headers["Content-Type"].startswith("text/plain; version=0.0.4")
    assert scraped.headers["Content-Encoding"] == "gzip"
    assert families(open_metrics, scraped) == families(text_format, plain)
    assert families(text_format, plain)["gpusteward_leader"] == ("gauge", [("gpusteward_leader", {})])
