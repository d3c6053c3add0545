import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
SOURCE = ROOT / "hooks/gpusteward"
PAGE = (ROOT / "docs/architecture.md").read_text()
PATHS = re.findall(r"`(/?[\w/-]+(?:/|\.py|\.toml))`", PAGE)


def test_every_path_on_the_page_exists():
    folders = (SOURCE, SOURCE / "runtime/kube", ROOT / "charts/gpusteward")
    places = {path: [ROOT / path[1:]] if path[0] == "/" else [each / path for each in folders] for path in PATHS}
    assert [path for path in PATHS if not any(place.exists() for place in places[path])] == []


def test_the_page_names_every_package_and_controller():
    packages = (*SOURCE.glob("*/__init__.py"), *SOURCE.glob("controllers/*/__init__.py"))
    names = [f"{package.parent.relative_to(SOURCE)}/" for package in packages]
    assert [name for name in names if not any(path.startswith(name) for path in PATHS)] == []
