import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_image_is_built_from_all_that_the_wheel_needs():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    wheel = project["tool"]["hatch"]["build"]["targets"]["wheel"]
    needed = {"pyproject.toml", project["project"]["readme"], *wheel["packages"]}
    steps = [line.split() for line in (ROOT / "Dockerfile").read_text().splitlines()]
    assert needed <= {source for step in steps if step[:1] == ["COPY"] for source in step[1:-1]}
    assert {f"!{path}" for path in needed} <= set((ROOT / ".dockerignore").read_text().split())
