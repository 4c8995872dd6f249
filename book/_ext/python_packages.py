"""Write the archives of Python packages that the site's interpreter unpacks."""

from collections.abc import Iterable
from importlib import metadata
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from sphinx.application import Sphinx

from book._tools.notebooks import ROOT

# All are pure Python, so the site serves the versions that the notebooks run on.
GYMNASIUM_DISTRIBUTIONS = ["gymnasium", "cloudpickle", "farama-notifications", "typing-extensions"]


def write_archives(app: Sphinx) -> None:
    output_directory = Path(app.outdir, "_static", "exercises")
    output_directory.mkdir(parents=True, exist_ok=True)
    paths = [*ROOT.glob("rlbook_lib/**/*.py"), *ROOT.glob("rlbook_lib/**/*.pyi")]
    library = [(path, path.relative_to(ROOT)) for path in paths] + _list_files(["lazy-loader"])
    _write_archive(output_directory / "rlbook_lib.zip", library)
    _write_archive(output_directory / "gymnasium.zip", _list_files(GYMNASIUM_DISTRIBUTIONS))


def _list_files(distributions: list[str]) -> list[tuple[Path, Path]]:
    """Return each file's path on disk and its path in an archive."""
    return [
        (Path(file.locate()), Path(file))
        for name in distributions
        for file in metadata.files(name) or []
        # Gymnasium's images and fonts are omitted: rendering needs pygame, which the site lacks.
        if file.suffix == ".py" or file.name.startswith(("LICENSE", "METADATA"))
    ]


def _write_archive(path: Path, members: Iterable[tuple[Path, Path]]) -> None:
    with ZipFile(path, "w", ZIP_DEFLATED, strict_timestamps=False) as archive:
        for source_path, archive_path in sorted(members):
            archive.write(source_path, archive_path)


def setup(app: Sphinx) -> None:
    app.connect("builder-inited", write_archives)
