"""What we rely on: Python, Windows, macOS, GitHub, pre-commit and the newest pandoc."""

import ast
import json
import os
import re
import shutil
import tomllib

import httpx
import pytest
import yaml
from packaging.requirements import Requirement
from serving import TOKEN
from support import PANDOC, ROOT, read_output, require

import thesis_cite

# An unescaped bracket, a quantifier, and the plus that makes it possessive.
POSSESSIVE_GROUP = re.compile(r"(?<![\\(])(?:\\\\)*\)(?:[*+?]|\{[\d,]+\})\+")


def at_start(work, code):
    """Run Python code at the start of each command."""
    work.write({".site/sitecustomize.py": code})
    work.env["PYTHONPATH"] = str(work.folder / ".site")


def test_no_string_in_the_source_has_a_possessive_group():
    """Python 3.11.0 to 3.11.4 match `(?:a)++` wrongly, and `(?>(?:a)+)` rightly."""
    found = [
        f"{path.name}:{node.lineno}"
        for path in (ROOT / "src").rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Constant) and POSSESSIVE_GROUP.search(str(node.value))
    ]
    assert found == []


@pytest.mark.parametrize("style", ["apa", "ieee"])
@pytest.mark.parametrize("name", ["thesis-en", "thesis-de"])
def test_the_examples_build_in_other_styles(work, name, style):
    example = shutil.copytree(ROOT / "examples" / name, work.folder / name)
    work.run("build", example, "--style", style, "-o", "out.html")
    text = read_output(work.folder / "out.html")
    assert ("[1]" in text) == (style == "ieee") and not re.search(r"cite_\d|@\w+:", text)


def test_redirected_output_is_utf_8_under_a_windows_code_page(work):
    at_start(work, "import sys\nfor s in sys.stdout, sys.stderr: s.reconfigure(encoding='cp1252')")
    work.thesis("Żółć <cite_002> <cite_999>.")
    assert "Żółć" in work.run("check", status=1).stdout
    assert "Żółć" in work.run("build", status=1).stderr
    assert "Köhler" in work.run("list").stdout


def test_scripts_and_styles_are_served_as_such_whatever_the_system_says(work, preview):
    wrong = "for end in '.js', '.css', '.html': mimetypes.add_type('text/plain', end)"
    at_start(work.thesis("Text."), f"import mimetypes\n{wrong}")
    url, headers = preview().url, {"Authorization": f"Bearer {TOKEN}"}
    for name, kind in {"main.js": "javascript", "layout.css": "css", "": "html"}.items():
        answer = httpx.get(f"{url}/{name}", headers=headers, trust_env=False)
        assert answer.headers["content-type"].startswith(f"text/{kind}")


@pytest.mark.parametrize(("machine", "allowed"), [("x86_64", False), ("arm64", True)])
def test_only_an_intel_mac_is_kept_from_a_cryptography_without_its_wheel(machine, allowed):
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    mac = {"sys_platform": "darwin", "platform_machine": machine}
    limits = [
        need.specifier
        for need in map(Requirement, listed)
        if need.name == "cryptography" and need.marker.evaluate(mac)
    ]
    assert all("49.0.0" in limit for limit in limits) == allowed


def test_the_hook_runs_when_no_changed_file_is_left():
    (hook,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    assert hook["always_run"] and not hook["pass_filenames"]


def test_the_workflow_uses_actions_that_run_on_node_24(work):
    work.run("init", ".")
    used = re.findall(r"uses: actions/(.*)@v(\d+)", work.read(".github/workflows/thesis.yml"))
    first = {"checkout": 5, "setup-python": 6, "upload-artifact": 6}
    assert used and all(int(major) >= first[name] for name, major in used)


def test_each_sarif_result_has_a_file_and_a_line(work):
    work.thesis("Text.\n\nSee $\\nosuch{x}$.", "font: No Such Font\n")
    report = work.run("check", "--to", "docx", "--format", "sarif").stdout
    report = [report, work.run("check", "--to", "pdf", "--format", "sarif", status=1).stdout]
    results = [result for text in report for result in json.loads(text)["runs"][0]["results"]]
    places = [result["locations"][0]["physicalLocation"] for result in results]
    places = [(p["artifactLocation"]["uri"], p["region"]["startLine"]) for p in places]
    assert places == [("a.md", 3), ("thesis.yaml", 1), ("a.md", 3)]


@pytest.mark.parametrize("version", ["bundled", "newest"])
def test_formulas_are_mathml_without_a_warning(work, setenv, version):
    newest = os.environ.get("THESIS_CITE_TEST_NEWEST_PANDOC")
    setenv("THESIS_CITE_PANDOC", PANDOC if version == "bundled" else require(newest))
    result = thesis_cite.build(work.thesis("So $x^2$.").folder, output="out.html")
    assert result.diagnostics == () and "<msup>" in work.read("out.html")
