import pytest

from coilwatch.errors import BadInputError
from coilwatch.files import Entry, read_manifest, write_manifest

CLEAN = "path,label,group\nday/a.wav,normal,bay1\nday/b.wav,arc,bay2\n"
AS_SAVED = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs and CR": CLEAN.replace(",", "\t").replace("\n", "\r"),
    "byte-order mark": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "letter case": CLEAN.replace("path,label", "Path,LABEL").replace("normal", "Normal"),
    "stray spaces": CLEAN.replace(",", " , "),
    "the console's words": CLEAN.replace("normal", "No  Fault").replace("arc", "Arc discharge"),
    "full stops": CLEAN.replace("normal", "Normal.").replace("arc", "arc."),
    "a code fence": f"```\n{CLEAN}```\n",
    "capitals": CLEAN.replace("normal", "HEALTHY").replace("arc", "Arc"),
    "title and empty rows": "Survey, March\n,,\n" + CLEAN.replace("\n", "\n,,\n\n"),
    "backslashes": CLEAN.replace("/", "\\"),
    "repeated": CLEAN + "# again\n" + CLEAN,
    "other columns": b"group,by,label,path\nbay1,J\xf6rg,normal,day/a.wav\nbay2,,arc,day/b.wav",
}


@pytest.fixture(autouse=True)
def day(tmp_path):
    (folder := tmp_path / "day").mkdir()
    for name in ("a.wav", "b.wav"):
        (folder / name).touch()
    return folder.resolve()


@pytest.mark.parametrize("name", AS_SAVED)
def test_a_manifest_reads_as_people_save_it(name, saved, day):
    entries = read_manifest(saved(AS_SAVED[name]))

    assert [(entry.path, entry.label, entry.group) for entry in entries] == [
        (day / "a.wav", "normal", "bay1"),
        (day / "b.wav", "arc", "bay2"),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "day/c.wav,arc,bay2", "row 4: day/c.wav does not exist"),
        ("Title\n" + CLEAN + "day/b.wav,,bay2", "row 5: the label is empty"),
        (CLEAN + "./day/a.wav,normal,bay2", "row 4: .* group 'bay2', but 'bay1' in row 2"),
        (CLEAN + "day/a.wav,arc,bay1", "row 4: .* label 'arc', but 'normal' in row 2"),
        ("path,label\nday/a.wav,arc", "path, label and group"),
        (CLEAN.replace("normal", "normal\0"), "row 2: .* control character"),
        ("path,label,group\n", "lists no recording"),
    ],
)
def test_a_fault_is_named_with_its_row(text, message, saved):
    with pytest.raises(BadInputError, match=message):
        read_manifest(saved(text))


def test_a_written_manifest_reads_back_and_holds_no_formula(tmp_path, day):
    entries = [
        Entry(day / "a.wav", "=1+1", 'bay "1", north', 2),
        Entry(day / "b.wav", "arc", "-5", 3),
    ]
    write_manifest(entries, tmp_path / "manifest.csv")

    assert read_manifest(tmp_path / "manifest.csv") == entries
    assert "day/a.wav,'=1+1," in (tmp_path / "manifest.csv").read_text()
