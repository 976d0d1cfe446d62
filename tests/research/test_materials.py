import os
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from services.research.materials import folder, pdf
from services.research.materials.excerpts import SUMMARY_CHARS, excerpt, summary_of
from services.research.materials.intake import read_manifest, store_intake, text_of
from services.research.materials.manifest import Document, Manifest
from services.research.materials.routing import documents_for, kinds_of
from services.research.materials.tables import as_table
from services.research.materials.task import read_task
from shared.core.errors import UserError
from tests.research.pdfs import a_pdf

DATA, MINE = Path("data"), Path("mine")
QUESTION = "Is NVDA worth holding?"


def stored_intake(files):
    for name, content in files.items():
        (MINE / name).parent.mkdir(parents=True, exist_ok=True)
        (MINE / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    intake = store_intake(MINE, DATA)
    return intake, read_manifest(DATA, intake)


def causes(manifest):
    return {each.name: each.cause for each in manifest.unread}


def test_every_kind_of_file_is_kept_as_text_in_any_subfolder():
    intake, manifest = stored_intake(
        {
            "Task.md": f"{QUESTION}\r\n".encode("utf-16"),
            "reference_materials/originals/10-K.pdf": a_pdf("Sales were 26.0", b"", password=""),
            "reference_materials/manifest.json": "{}",
            "reference_materials/processed/10-K.txt": "Stale",
            "a/notes.txt": "Café – €5".encode("cp1252"),
            "b/notes.md": "# Mine",
            "peers.csv": "Name,Sales\nAMD,100\n",
            ".DS_Store": b"\0",
        }
    )

    assert manifest.task.question == QUESTION
    assert {each.id: text_of(DATA, intake, each.id) for each in manifest.documents} == {
        "notes": "Café – €5",
        "notes-2": "# Mine",
        "peers": "| Name | Sales |\n| AMD | 100 |",
        "10-k": "Sales were 26.0",
    }
    assert "may be scans: 2." in causes(manifest).pop("10-K.pdf")
    assert len(manifest.unread) == 1


def test_the_id_follows_the_contents_and_asking_again_repairs_an_intake():
    first, _ = stored_intake({"a.txt": "One"})
    (DATA / "intakes" / first / folder.PROCESSED / "a.txt").unlink()

    assert stored_intake({})[0] == first != stored_intake({"a.txt": "Two"})[0]
    assert text_of(DATA, first, "a") == "One"
    assert len(list((DATA / "intakes").iterdir())) == 2


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.pdf", lambda: a_pdf("Secret", password="x"), "encrypted"),
        ("a.pdf", lambda: a_pdf(b""), "scan"),
        ("a.pdf", lambda: a_pdf("Cut short")[:200], "damaged"),
        ("a.pdf", lambda: a_pdf(b" " * 80_000_000), "unpacks"),
        ("a.pdf", lambda: b"", "empty"),
        ("a.txt", lambda: " \n", "empty"),
        ("a.txt", lambda: b"abc\0\0\x81", "not text"),
        ("a.txt", lambda: "a" * (folder.MAX_CHARS + 1), "2,000,000 characters"),
        ("a.txt", lambda: bytes((folder.MAX_FILE_MIB << 20) + 1), "25 MiB"),
        ("a.csv", lambda: "a" * 200_000, "CSV"),
        ("a.xlsx", lambda: "PK", "not supported"),
        (".env.txt", lambda: "KEY=1", "hidden"),
    ],
)
def test_a_file_that_cannot_be_read_is_named_and_the_rest_are_read(name, content, cause):
    _, manifest = stored_intake({name: content(), "z.md": "Fine"})

    assert cause in causes(manifest)[name]
    assert [each.name for each in manifest.documents] == ["z.md"]


def test_links_and_pipes_are_named_and_never_opened(tmp_path):
    MINE.mkdir()
    (tmp_path / "outside.txt").write_text("Private")
    (MINE / "file.txt").symlink_to(tmp_path / "outside.txt")
    (MINE / "loop").symlink_to(tmp_path)
    os.mkfifo(MINE / "pipe.txt")

    _, manifest = stored_intake({})

    assert (list(causes(manifest)), manifest.documents) == (["file.txt", "loop", "pipe.txt"], ())


def test_a_file_past_the_document_limit_is_named():
    _, manifest = stored_intake({f"{number:02}.md": "Text" for number in range(51)})

    assert len(manifest.documents) == 50
    assert "limit of 50 documents" in causes(manifest)["50.md"]


@pytest.mark.parametrize(("module", "value"), [(pdf, 0), (folder, -1)])
def test_a_file_past_a_time_limit_is_named(monkeypatch, module, value):
    monkeypatch.setattr(module, "MAX_SECONDS", value)

    _, manifest = stored_intake({"a.md": "First", "b.pdf": a_pdf("Second")})

    assert f"limit of {value} " in causes(manifest)["b.pdf"]


def test_a_task_that_cannot_be_read_stops_the_intake():
    with pytest.raises(UserError, match=r"task\.md is over the limit of 32 KiB"):
        stored_intake({"task.md": "a" * 40_000})
    assert not DATA.exists()


def test_an_id_is_never_a_path():
    intake, _ = stored_intake({"a.txt": "One"})

    assert text_of(DATA, intake, "a") == "One"
    for ids in ((f"../intakes/{intake}", "a"), (intake, "../processed/a"), ("0" * 12, "a")):
        with pytest.raises(UserError):
            text_of(DATA, *ids)


@pytest.mark.parametrize(
    "text",
    [
        "# Task: NVDA\n## Question\nIs NVDA worth\nholding?\n## Objective\nINVEST\n"
        "## Constraints\n- Limits: 5%\n- No margin\n  at all\n"
        "## Non-Goals\n1. Options\n## Notes\nHi",
        "**Question:** Is NVDA worth holding?\n**Objective**: invest\nBackground: I own it\n\n"
        "Constraints:\n* Limits: 5%\n* No margin at all\n\nOut of scope: Options",
        "Is NVDA worth holding?\n\nGoal: Invest, long term\n\nConstraints\n-----\n"
        "Limits: 5%\nNo margin at all\nNon goals\n=====\n• Options\nNotes:\n- Hi",
        "# Is NVDA worth holding?\n<!-- Question: ? -->\n- Objective: `invest`\n"
        "- Constraints:\n  - Limits: 5%\n  - [x] No margin at all\n- Non-goals: Options",
        "# NVDA\nIs NVDA worth holding?\n## 1. Objective type\ninvest\n## 2. Constraints (hard)\n"
        "### Size\n- Limits: 5%\n### Debt\n- No margin at all\n## Non-goals\n- Options\n- None",
    ],
)
def test_a_task_is_read_however_it_is_laid_out(text):
    task = read_task(text)

    assert (task.question, task.objective) == (QUESTION, "invest")
    assert (task.constraints, task.non_goals) == (("Limits: 5%", "No margin at all"), ("Options",))


def test_a_goal_in_a_sentence_is_the_question_and_names_no_objective():
    task = read_task("Goal: Build a position in NVDA")

    assert (task.question, task.objective) == ("Build a position in NVDA", None)


@pytest.mark.parametrize(
    ("name", "text", "readers"),
    [
        ("industry_report.pdf", "", "systems"),
        ("Lawsuit.md", "", "inversion"),
        ("DEF14A.pdf", "", "incentives"),
        ("competitors.csv", "", "screener"),
        ("nvda-10k-2025.pdf", "", "fundamental"),
        ("a.txt", "Q3 earnings call", "fundamental"),
        ("a.csv", "| Date | Open | High | Low | Close |", "technical"),
        ("a.txt", "so " * 99 + "RSI, MACD and resistance; one risk", "technical"),
        ("diary.txt", "A brisk walk", "systems inversion fundamental"),
    ],
)
def test_a_document_goes_to_those_who_read_its_kind(name, text, readers):
    manifest = Manifest(documents=(Document("a", name, kinds_of(name, text), "", 0),))
    agents = "systems inversion allocator incentives screener fundamental technical epistemic"

    shown = [each for each in [*agents.split(), "verifier"] if documents_for(manifest, each)]

    assert shown == [*readers.split(), "epistemic", "verifier"]


@pytest.mark.parametrize(
    "text",
    ['Name,Sales\nAMD,"1,5"', "sep=;\nName;Sales;\n\nAMD;1,5;\n;;", "Name\tSales\nAMD\t1,5\n"],
)
def test_a_table_keeps_its_cells_whatever_the_delimiter(text):
    assert as_table(text) == "| Name | Sales |\n| AMD | 1,5 |"


@settings(max_examples=40)
@given(
    st.lists(st.sampled_from(["1,234.56", "growth", "fell.", "\n\n", "-17%"]), min_size=150),
    st.integers(60, 500),
)
def test_an_extract_keeps_to_its_limit_and_makes_no_new_figure(words, limit):
    text = " ".join(words)

    for extract, most in (
        (summary_of(text), SUMMARY_CHARS),
        (excerpt(text, "fell", limit), limit),
    ):
        assert 0 < len(extract) <= most
        assert set(re.findall(r"\S+", extract)) <= {*words, "[…]"}
