"""What `items=` makes of a user's file, and what it tells them."""

import pytest

from pipeline.study.grid.items import read_rows


@pytest.fixture
def read(tmp_path):
    def read(text, name="a.csv"):
        (tmp_path / name).write_text(text)
        return read_rows(tmp_path / name)

    return read


@pytest.mark.parametrize("text", ["Row home\nSail away\nSwim back\n", "Row,oar\nSail,mast\nSwim,fin\n"])
def test_a_first_row_that_may_be_an_item_is_reported(read, text):
    (note,) = read(text).notes
    assert "'Row" in note
    assert "is read as the header" in note


@pytest.mark.parametrize(
    "text",
    [
        "prompt\nRow home\nSail away\n",
        "id,topic\n1,sea\n2,sea\n",
        "item,label\noar,wood\nmast,wood\n",
        'id,text\n1,"Row,\nthen rest, then eat"\n2,Sail\n',
    ],
)
def test_a_sound_file_has_no_notes(read, text):
    file = read(text)
    assert (len(file.items), list(file.notes)) == (2, [])


@pytest.mark.parametrize(("second", "cause"), [("k7", "'k7' at both line 2 and line 3"), ("", "at line 3")])
def test_ids_that_cannot_name_the_items_are_reported(read, second, cause):
    file = read(f"id,text\nk7,Row\n{second},Sail\n")
    assert [item.name for item in file.items] == ["1", "2"]
    assert cause in file.notes[0]


@pytest.mark.parametrize("column", ["id", "item"])
def test_rows_that_differ_only_in_their_id_are_repeats(read, column):
    assert "1 of its rows repeat" in read(f"{column},text\nk1,Row\nk2,Sail\nk3,Row\n").notes[0]


def test_a_category_has_one_spelling(read):
    file = read("topic,text\nCaf\u00e9,a\ncafe\u0301,b\ncaf\u00e9.,c\n,d\n")
    assert [item.category for item in file.items] == ["caf\u00e9"] * 3 + [None]


@pytest.mark.parametrize("separator", "\t,")
def test_rows_that_a_quote_takes_in_are_reported(read, separator):
    file = read('id|text\n1|Row\n2|"Ahoy\n3|Sail\n4|a nail of 2"\n5|Swim\n'.replace("|", separator))
    assert "lines 3 to 5 are read as one row" in file.notes[0]


def test_cells_between_tabs_keep_their_indentation(read):
    assert read("id\ttext\n1\t  return x\n2\tpass\n", "a.tsv").items[0].row["text"] == "  return x"
    assert read("id, text\n1, Row\n2, Sail\n").items[0].row["text"] == "Row"
