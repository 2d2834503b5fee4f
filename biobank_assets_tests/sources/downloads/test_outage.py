import socket
from types import SimpleNamespace

from biobank_assets.sources.downloads.service import Remote, Service


def test_in_an_outage_only_what_the_service_said_it_lacks_is_not_published(tmp_path):
    (tmp_path / "listing.json").write_text("[1]")
    (tmp_path / "absent.json").write_text('["OLD.xpt"]')
    watcher = SimpleNamespace(may_fetch=True, notice=print, progress=print)
    service = Service("CDC", tmp_path, watcher)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        host = f"http://127.0.0.1:{silent.getsockname()[1]}"
        assert service.announcement("listing", host, list) == [1]
        names = "OLD.xpt", "NEW.xpt"
        files = service.update([Remote(n, f"{host}/{n}", len, is_promised=False) for n in names])
    assert [files[name].status for name in names] == ["not_published", "failed"]
