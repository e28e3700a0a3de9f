"""MkDocs hooks, which let one text read well in the repository, in `help()` and on the site."""

import posixpath
import re
from pathlib import Path

from mkdocs.structure.files import File, InclusionLevel
from mkdocs.utils import get_relative_url

ROOT = Path(__file__).parents[1]
BESIDE_THE_MANUAL = ["CHANGELOG.md", "notebooks/*.ipynb", "compare/results/*/findings.md"]


def on_files(files, config):
    """Publish the files outside docs/ that pages link to, under their paths in the repository."""
    for pattern in BESIDE_THE_MANUAL:
        for path in sorted(ROOT.glob(pattern)):
            file = File(path.relative_to(ROOT).as_posix(), str(ROOT), config.site_dir, config.use_directory_urls)
            if path.name == "findings.md":
                file.inclusion = InclusionLevel.NOT_IN_NAV
            files.append(file)
    return files


def on_page_markdown(markdown, page, **_):
    """Links are written for the repository, but the site has docs/ at its top."""
    in_repository = Path(page.file.abs_src_path).parent.relative_to(ROOT).as_posix()
    on_site = posixpath.dirname(page.file.src_uri)

    def relinked(link):
        target = posixpath.normpath(posixpath.join(in_repository, link[1])).removeprefix("docs/")
        return f"]({posixpath.relpath(target, on_site or '.')}"

    markdown = re.sub(r"\]\((?!http)([^)#]+)", relinked, markdown)
    # In a table's code, a repository's viewer needs a backslash before a bar, and MkDocs would show it.
    return re.sub(r"`[^`\n]+`", lambda code: code[0].replace(r"\|", "|"), markdown)


def on_page_content(html, page, files, **_):
    """A docstring names a page as docs/name.md, which becomes a link."""

    def linked(mention):
        target = files.get_file_from_path(mention[1])
        if target is None:
            raise ValueError(f"{page.file.src_uri} names {mention[0]}, which does not exist.")
        title = target.content_string.partition("\n")[0].removeprefix("# ")
        return f'<a href="{get_relative_url(target.url, page.url)}">{title}</a>'

    return re.sub(r"docs/([\w/-]+\.md)", linked, html) if "\n::: " in page.markdown else html
