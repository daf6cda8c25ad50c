"""Finding the table in a file, and the options that settle what a file leaves open."""

import json
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import openpyxl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import askless
from askless import InputError, Labeler
from askless.data import columns
from askless.data.notation import Notation, numbers
from askless.data.pool import load
from tests.commands import ok, run, status


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(content, name="a.csv", **options):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return askless.read(name, **options)


def cells(content, name="a.csv", **options):
    return saved(content, name, **options).table.to_pydict()


BODY = "a,1.5\nb,2\nc,4\n"


@pytest.mark.parametrize(
    ("text", "is_announced"),
    [
        (f"# Exported: 2024-01-05\n# Source: ERP, Lyon, v2\nname,kg\n{BODY}", True),
        (f"Exported:,2024-01-05\nname,kg\n{BODY}", True),
        (f"```\nname,kg\n{BODY}```", False),
        (f"name,kg\n,(net)\n{BODY}", True),
        (f"name,kg\n{BODY}Total,7.5\n", True),
        (f"name,kg\n{BODY}Average,2.5\n", True),
        (f"Orders of May\nname,kg\n{BODY}", True),
        (f"Orders of May\n\nname,kg\n{BODY}", False),
        (f"name,kg\n{BODY}\nSumme:,7.5\n,\n", True),
        ('name, kg\n"a", "1.5"\n"b", "2"\n"c", "4"\n\x1a', False),
    ],
)
def test_what_surrounds_a_table_is_left_out(text, is_announced, caplog):
    found = {name.strip(): [x.strip(' "') for x in xs] for name, xs in cells(text).items()}

    assert found == {"name": ["a", "b", "c"], "kg": ["1.5", "2", "4"]}
    assert ("--header" in caplog.text) == is_announced


@pytest.mark.parametrize(
    "text",
    [
        f"name,kg\nz,unknown\n{BODY}",
        f"name,kg\n,n/a\n{BODY}",
        f"name,kg\nTotal,9\n{BODY}Total,7.5\n",
        "text,label\nhello,0\nbye,1\ntotal,1\n",
        "text,label\nhello,ham\nTotal,spam\n",
        "2021,2022,2023\n1,2,3\n4,5,6\n",
        "400.5,401.0,401.5,402.0\n1,2,3,4\n4,5,6,7\n",
        "text,text,label\n\na,b,c\nd,e,f\n",
        "a,b,,\n1.5,2,3,4\n5,6,7,8\n5,6,7,9\n",
        "spam,text\nspam,win now\nham,hello\nspam,win\n",
        "v1,v2,,,\nham,so late,,,\nspam,win,a,prize,\nham,hi,,,\nham,bye,,,\n",
        "text,label,,\nlate,bad,,\nfine,good,,\n",
        "text,\nlate,\nfine,\n",
        "a,b\nND,inf\n1.5,2\n3,4\n",
        "a,b\n12 kg,3 m\n1.5,2\n3,4\n",
        f",kg\nz,unknown\n{BODY}",
        f"name,kg\n{BODY * 3}Total,3\n",
        f"word,count\n{BODY}mean,77\n",
        "word,label\ncat,noun\nrun,verb\nsum,1\n",
        "column,kind\nid,number\naskless_label,text\nbody,text\n",
    ],
)
def test_rows_that_only_resemble_such_things_are_kept(text, caplog):
    header, *rows = (line.split(",") for line in text.splitlines() if line)

    table = saved(text).table

    assert table.column_names == header
    assert [list(row) for row in zip(*(x.to_pylist() for x in table.columns), strict=True)] == rows
    assert not caplog.text


@pytest.mark.parametrize("cells_", [["Hello, how are you", "Fine, and you"], ["0,5", "12,25"]])
def test_a_list_with_a_comma_in_every_row_keeps_its_header(cells_):
    assert cells("\n".join(["text", *cells_])) == {"text": cells_}


@pytest.mark.parametrize(
    "text",
    [
        "1,20,3\n4,5,6\n7,8,2\n",
        "ok thanks,ham\nwin now,spam\nsee you,ham\nlate again,ham\n",
        "the parcel came too late\nall is well\n",
    ],
)
def test_a_header_that_could_be_a_row_is_announced(text, caplog):
    n_rows = len(saved(text))

    assert "line 1 was taken as the header, although" in caplog.text
    assert len(saved(text, header=0)) == n_rows + 1


@pytest.mark.parametrize("rows", ["a;950\nb;1.200\nSumme;2.150", "a;x\nb;y\nc;z\nTotal;3"])
def test_totals_may_have_points_for_thousands_or_count_the_rows(rows):
    assert len(saved(f"name;units\n{rows}")) == rows.count("\n")


def test_notes_under_a_table_are_left_out_only_if_they_stand_apart():
    table = "name,kg,city\n" + "a,1,Lyon\nb,2,Bonn\n" * 4

    assert len(saved(f"{table}\nSource: CRM\nConfidential,,\n")) == 8
    assert len(saved(f"{table}Total,12,\nSource: CRM\n")) == 8
    assert len(saved(f"{table}c,,\n")) == 9


@pytest.mark.parametrize(("last", "n_rows"), [(18, 12), (17, 13)])
def test_a_last_row_of_bare_sums_is_totals(last, n_rows):
    rows = [["name", "kg"], *[["a", 1], ["b", 2]] * 6, ["", last]]
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save("a.xlsx")

    assert len(saved("".join(f"{a},{b}\n" for a, b in rows))) == n_rows
    assert len(askless.read("a.xlsx")) == n_rows


def test_short_rows_under_a_title_and_a_header_with_a_blank(caplog):
    assert list(cells("Orders\n\nname,kg,note\na,1\nb,2,late\nc,3\n")) == ["name", "kg", "note"]
    assert list(cells("text,\nthe parcel came far too late,bad\nno,bad\n")) == ["text", ""]
    assert not caplog.text
    assert list(cells("text,\nlate,bad\nno,bad\n")) == ["late", "bad"]
    assert "line 2 was taken as the header" in caplog.text


def test_a_column_without_a_name_is_learned_from_unless_it_is_an_index():
    described = Labeler(saved(",kg,,\n7,1,0.5,late again\n2,2,1.5,so late\n4,4,1,fine\n")).columns

    assert described.roles == ("identifier", "number", "number", "text")


def test_a_file_without_a_header_loses_no_row(caplog):
    found = cells("5.1,3.5,setosa\n4.9,3.0,setosa\n6.3,3.3,virginica\n")

    assert found["column1"] == ["5.1", "4.9", "6.3"]
    assert "line 1 looks like data" in caplog.text


def test_a_given_header_overrules_every_guess():
    text = f"name,kg\n,net\n{BODY}Total,7.5\n"

    assert cells(text, header=1)["name"] == ["", "a", "b", "c", "Total"]
    assert cells(text, header=2) == {"": ["a", "b", "c", "Total"], "net": ["1.5", "2", "4", "7.5"]}
    assert cells(text, header=0)["column2"][0] == "kg"
    with pytest.raises(InputError, match="No row starts on line 9"):
        cells(text, header=9)


def test_a_given_separator():
    assert cells("a~b,c\n1~2,3\n", separator="~") == {"a": ["1"], "b,c": ["2,3"]}
    assert cells("a,b\n1,2\n", separator="tab") == {"a,b": ["1,2"]}


def test_plain_text_has_a_row_a_line_unless_it_is_a_table():
    lines = ["Late, again", '"No" he said, twice', " 007, sir"]

    assert cells("\r\n\r\n".join(lines), "a.txt") == {"text": lines}
    assert cells("```\none\ntwo\n```\n", "a.txt") == {"text": ["one", "two"]}
    assert cells("note\none\ntwo", "a.txt", header=1) == {"note": ["one", "two"]}
    assert cells("name\tkg\na\t1\nb\nc\t2\n", "a.txt")["kg"] == ["1", "", "2"]
    assert cells(f"name,kg\n{BODY}", "a.txt")["kg"] == ["1.5", "2", "4"]


def test_plain_text_goes_through_the_commands():
    Path("a.txt").write_text("".join(f"=the parcel {x}\nreset, my {x}\n" for x in "abcdef"))
    ok("label a.txt --terminal --seed 0", "one\ntwo\n")

    ok("export a.txt")
    ok("predict a.txt a.txt -o new.csv")

    assert (
        askless.read("a-labelled.txt").table["text"].equals(askless.read("new.csv").table["text"])
    )
    assert (
        askless.read("new.csv").table["text"].to_pylist() == Path("a.txt").read_text().splitlines()
    )


@pytest.mark.parametrize(
    "text",
    [
        '[{"a": "x"}, {"a": "y"}]',
        '{\n "a": "x"\n}\n{\n "a": "y"\n}',
        '{"count": 2, "data": [{"a": "x"}, {"a": "y"}]}',
        '{"a": {"0": "x", "1": "y"}}',
        '{"first": {"a": "x"}, "second": {"a": "y"}}',
        '```json\n[{"a": "x"}, {"a": "y"}]\n```',
    ],
)
def test_the_shapes_of_json(text):
    assert cells(text, "a.json")["a"] == ["x", "y"]


@pytest.mark.parametrize(
    ("word", "encoding"),
    [
        ("Посылка опаздывает", "cp1251"),
        ("荷物が届きません", "shift_jis"),
        ("Przesyłka dotarła z opóźnieniem i proszę o zwrot pieniędzy", "cp1250"),
        ("Kargo çok geç geldi ve teşekkürler değil", "cp1254"),
    ],
)
def test_another_script_is_never_read_as_western(word, encoding):
    content = f"id,text\n1,{word}\n2,{word}\n".encode(encoding)

    with pytest.raises(InputError, match="--encoding"):
        saved(content)
    assert cells(content, encoding=encoding)["text"] == [word] * 2
    assert cells(content.decode(encoding), encoding=encoding)["text"] == [word] * 2


def test_a_few_letters_that_may_not_be_western_are_announced(caplog):
    assert cells("id,city\n1,Köln\n2,Besançon\n".encode("cp1252"))["city"] == ["Köln", "Besançon"]
    assert not caplog.text
    saved("id,city\n1,Łódź\n2,Radom\n".encode("cp1250"))
    assert "may be Windows-1250" in caplog.text


def test_an_accent_far_down_and_a_line_in_another_encoding():
    plain = "id,text\n" + "1,plain words\n" * 30_000

    assert cells(f"{plain}2,café €\n".encode("cp1252"))["text"][-1] == "café €"
    assert cells("id,text\n1,café\n".encode("utf-16-le"))["text"] == ["café"]
    with pytest.raises(InputError, match="but line 5 is not"):
        saved(("id,text\n" + "1,déjà vu\n" * 3).encode() + "2,café\n".encode("cp1252"))


def test_one_columns_decimal_comma_settles_the_points_in_another():
    assert load(saved("kg;units\n1,5;1.234\n2;950\n")).numbers(1).tolist() == [1234, 950]
    assert load(saved("kg;units\n1.5;1.234\n2;950\n")).numbers(1).tolist() == [1.234, 950]
    assert load(saved("kg,units\n1,1.234\n2,950\n")).numbers(1).tolist() == [1.234, 950]


def test_numbers_that_read_in_two_ways_need_the_option_which_a_project_remembers():
    assert load(saved("kg;units\n1;1.234\n2;950\n3;7\n", decimal="comma")).numbers(1)[0] == 1234

    code, _, err = run("ask a.csv")

    assert code == 1
    assert "'units', 1.234 could be a fraction or thousands" in err
    assert "--decimal comma" in err
    ok("ask a.csv --decimal comma")
    assert Labeler("a.csv", project="a.csv.askless").pool.numbers(1)[0] == 1234
    assert "number: kg" in str(Labeler("a.csv", ignore="units").columns)


def test_dates_that_read_in_two_ways_are_not_guessed(caplog):
    text = "kg,day\n1,01/02/2024\n2,02/01/2024\n3,03/04/2024\n"

    assert "identifier (unused): day" in str(Labeler(saved(text)).columns)
    assert "--dates dmy" in caplog.text
    assert load(saved(text, dates="dmy")).numbers(1).argmin() == 1
    assert load(saved(text, dates="mdy")).numbers(1).argmin() == 0


def test_new_rows_that_do_not_show_their_order_of_dates_take_the_pools():
    days = [f"{day}/{month:02}/2024" for month in (1, 11) for day in range(13, 29)]
    model = askless.label([{"day": day} for day in days], lambda row: days[row][3:5]).model

    assert model.predict([{"day": "11/01/2024"}, {"day": "01/11/2024"}]).tolist() == ["01", "11"]


FORMS = ["%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d/%m/%Y", "%d %b %Y", "%A, %B %d, %Y", "%d-%b-%y"]
CLOCKS = ["T%H:%M:%SZ", " %I:%M:%S %p", " %H:%M:%S.000+00:00"]


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    st.datetimes(datetime(1970, 1, 1), datetime(2060, 1, 1)),
    st.sampled_from(FORMS),
    st.sampled_from(CLOCKS),
)
def test_a_written_date_is_the_instant_that_was_written(moment, form, clock):
    moment = moment.replace(microsecond=0, tzinfo=UTC)

    read = numbers(pa.chunked_array([[moment.strftime(form + clock)]]), Notation(day_first=True))

    assert read.tolist() == [moment.timestamp() * 1e6]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (["(1,234.50)", "7-", "\u22123", "-$5", "12,34,567"], [-1234.5, -7, -3, -5, 1234567]),
        (["12 kg", "3,5kg", "n/a"], [12, 3.5, np.nan]),
        (["1970-01-01T05:30:01+05:30", "1969-12-31 19:00:02-0500"], [1e6, 2e6]),
        (["12 kg", "3 lb"], None),
        (["5k", "900"], None),
        (["5k", "9k"], [5, 9]),
        (["1.2.10", "1.3.11"], None),
    ],
)
def test_amounts_and_what_only_resembles_them(written, meant):
    np.testing.assert_equal(numbers(pa.chunked_array([written])), meant and np.array(meant))


def test_roles_are_worked_out_once(monkeypatch):
    guessed, guess = [], columns._role
    monkeypatch.setattr(columns, "_role", lambda *x: guessed.append(x[1]) or guess(*x))

    Labeler(saved(f"name,kg\n{BODY}"), project="a.askless", id_column="name")

    assert guessed == [1]  # The column kg.


def write_workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, first in sheets.items():
        book.create_sheet(title).append(["id", "size"])
        for i in range(30):
            book[title].append([i, first + i % 7])
    book.save("book.xlsx")


def test_a_project_keeps_to_its_sheet_without_being_told_again():
    write_workbook(May=100, June=200)
    ok("label book.xlsx --sheet june --id id --terminal", "big\n")
    write_workbook(April=0, June=200, May=100)

    ok("export book.xlsx")
    ok("predict book.xlsx book.xlsx --sheet 3 -o may.csv")
    code, _, err = run("ask book.xlsx --sheet May")

    exported = openpyxl.load_workbook("book-labelled.xlsx").active
    assert (exported.title, exported["B2"].value) == ("June", 200)
    assert askless.read("may.csv").table["size"][0].as_py() == "100"
    assert code == 1
    assert "holds the answers for the sheet 'June'" in err
    assert Labeler("book.xlsx", project="book.xlsx.askless").n_answers == 1
    ok("ask book.xlsx --sheet May --project may.askless")
    assert json.loads(ok("status book.xlsx --json --project may.askless"))["answers"] == 0


def test_a_renamed_sheet_is_named_and_then_followed():
    write_workbook(May=100, June=200)
    assert "Reading the sheet 'May' of book.xlsx. For 'June', pass" in run("ask book.xlsx")[2]
    ok("label book.xlsx --terminal", "big\n")
    write_workbook(June=200, Mai=100)

    assert "has no sheet 'May'. Name one with --sheet" in run("status book.xlsx")[2]
    ok("status book.xlsx --sheet Mai")
    assert status("book.xlsx")["answers"] == 1


@pytest.mark.parametrize(
    "option", [{"header": -1}, {"separator": ";;"}, {"encoding": "hex"}, {"dates": "ymd"}]
)
def test_a_bad_reading_option_is_named(option):
    with pytest.raises(InputError, match=f"--{next(iter(option))} "):
        saved("a,b\n1,2\n", **option)
