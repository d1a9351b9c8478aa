"""Facts about the formats that no sample shows."""

import json
import shutil
import zipfile
from datetime import datetime, time

import polars
import pytest

from pagenerator.corpus import read_corpus, read_dialogue
from pagenerator.corpus.times import instants, iso


def pairs(*sources):
    return [(pair.query, pair.reply) for pair in read_corpus(sources).pairs]


def test_discord_replies_answer_the_linked_message(samples):
    assert pairs(samples / "discord_channel.json") == [
        ("WHO GOES THERE", "Only a humble bard."),
        ("also has anyone seen my axe", "@Grub the Bold it is in your **hand** :facepalm_owl:"),
        ("@Grub the Bold it is in your **hand** :facepalm_owl:", "oh\nso it is"),
    ]


def test_discord_reversed_and_with_raw_markup(said, samples, write):
    export = json.loads((samples / "discord_channel.json").read_text("utf-8"))
    export["messages"][6]["content"] = (
        "<@900000000000000001> it is in your **hand** <:facepalm_owl:123>"
    )
    export["messages"].reverse()
    assert said(write(json.dumps(export))) == said(samples / "discord_channel.json")


def test_slack_threads_are_paired_apart_from_the_channel(samples):
    tea, manual = (
        "Tea & cake in #random, @here. Budget < 5 coins.",
        "@nell see the manual or <link>",
    )
    assert pairs(samples / "slack_export.zip") == [
        ("who broke the toaster?", tea),
        ("who broke the toaster?", manual),
        (tea, "guest here, I typed <@U01> by hand"),
        (manual, "it was unplugged :tada:"),
        ("Any cake left?", "crumbs\nonly crumbs"),
    ]


def test_slack_enterprise_users_and_old_uploads(said, write, tmp_path):
    write(json.dumps([{"id": "W1", "name": "ana"}]), "org_users.json")
    texts = [
        "<@W1|ana> uploaded a file: <https://x.org/f|f>",
        "<!subteam^S1|@ops> &amp;lt; <@U2|bo>",
    ]
    day = [{"user": "W1", "ts": "1.1", "subtype": "file_share", "text": text} for text in texts]
    write(json.dumps(day), "D1/2024-01-01.json")
    assert said(tmp_path) == [("ana", "@ops &lt; @bo")]


def telegram(*messages, **chat):
    lines = [
        {"id": n, "type": "message", "date": "2024-01-01T10:00:00"} | message
        for n, message in enumerate(messages, 1)
    ]
    return json.dumps({"name": "x", "type": "private_group", "id": 9, "messages": lines} | chat)


def test_telegram_old_export_bots_and_login_codes(said, write):
    talk = (
        {"from": "Ana", "from_id": 1, "text": "hi"},
        {"from": "Bot", "from_id": 9, "text": "beep"},
    )
    rich = {"from": "Ana", "from_id": 1, "rich_message": {}}
    assert said(write(telegram(*talk, rich, type="bot_chat"))) == [("Ana", "hi")]
    assert said(write(telegram(*talk, type="personal_chat", id=777000))) == []


def test_telegram_topics_do_not_mix(write):
    topic = {"type": "service", "action": "topic_created"}
    talk = [
        {"from": name, "from_id": name, "text": text, "reply_to_message_id": parent}
        for name, text, parent in [("A", "a?", 1), ("B", "b?", 2), ("C", "a!", 1), ("A", "b!", 2)]
    ]
    assert pairs(write(telegram(topic, topic, *talk))) == [("a?", "a!"), ("b?", "b!")]


def test_namesakes_stay_two_and_a_renamed_person_stays_one(said, write):
    people = [("Alex", "user1"), ("Alex", "user2"), ("Bo", "user3"), ("Bob", "user3")]
    chat = write(telegram(*({"from": n, "from_id": i, "text": "hi"} for n, i in people)))
    first, second, *rest = (speaker for speaker, _ in said(chat))
    assert first != second
    assert first.startswith("Alex") and second.startswith("Alex")
    assert rest == ["Bob", "Bob"]


def test_old_convokit_with_a_tree_and_a_deleted_post(write, tmp_path):
    rows = [("c", "a", "u3", "C"), ("a", None, "u1", "A"), ("b", "a", "u2", "B")]
    rows += [("d", "b", "u1", "[removed]"), ("e", "d", "u3", "E"), ("f", "gone", "u2", "F")]
    keys = ("id", "reply_to", "user", "text")
    utterances = [dict(zip(keys, row, strict=True), root="a") for row in rows]
    write(json.dumps(utterances), "utterances.json")
    write(json.dumps({"u3": {"character_name": "CY", "movie_name": "film"}}), "users.json")
    assert pairs(tmp_path) == [("A", "C"), ("A", "B")]
    assert read_corpus([tmp_path]).speakers.find("cy").label == "CY (u3, film)"


def test_cornell_markup_and_absent_lines(write, tmp_path):
    lines = {"L1": "<u>No</u>\\tway,  &quot;sir&quot;", "L2": "Yes.", "L4": "Lost."}
    rows = (f"{i} +++$+++ u{i} +++$+++ m0 +++$+++ X +++$+++ {t}\n" for i, t in lines.items())
    write("".join(rows).replace("\\t", "\t"), "movie_lines.txt")
    listed = ("['L1', 'L2']", "['L2', 'L3', 'L4']")
    write(
        "".join(f"a +++$+++ b +++$+++ m0 +++$+++ {x}\n" for x in listed), "movie_conversations.txt"
    )
    assert pairs(tmp_path) == [('No way, "sir"', "Yes.")]
    assert read_dialogue([tmp_path]).dropped["conversation with absent lines"] == 1


def test_roles_warn_and_can_be_named_after_the_file(said, write, caplog):
    turns = [{"role": "user", "content": "hi"}, {"role": "assistant", "content": "arr"}]
    path = write(json.dumps([{"messages": turns}]), "Pirate.json")
    assert said(path, speaker_per_file=True) == [("user", "hi"), ("Pirate", "arr")]
    assert not caplog.text
    said(path)
    assert "--speaker-per-file" in caplog.text


@pytest.mark.parametrize(
    "keys", [("messages", "role", "content"), ("conversations", "from", "value")]
)
def test_a_role_is_one_speaker_in_any_letter_case(said, write, keys):
    turns, role, text = keys
    chats = [["SYSTEM", "Human", "GPT", "Hazel"], ["human", "Gpt", "HAZEL"]], [["HUMAN", "gpt"]]
    sources = [
        write([{turns: [{role: name, text: str(n)} for name in chat]} for chat in file], str(n))
        for n, file in enumerate(chats)
    ]
    speakers = [speaker for speaker, _ in said(*sources)]
    assert speakers == ["human", "gpt", "Hazel", "human", "gpt", "Hazel", "human", "gpt"]


@pytest.mark.parametrize(
    ("script", "lines"),
    [
        ("A: one\nThe rule is: two\nB: x", [("A", "one\nThe rule is: two"), ("B", "x")]),
        ("Ann: see\nhttp://x.org\nBo: y", [("Ann", "see\nhttp://x.org"), ("Bo", "y")]),
        ("A: a (she\nleaves) b\n(He\nwaits.)\nB: :( c", [("A", "a\nb"), ("B", ":( c")]),
        ("A:\nhello\n\nShe leaves.\n\n1ST MAN: bye", [("A", "hello"), ("1ST MAN", "bye")]),
        ("A: x\nB: y\nA AND B: z\nCUT TO:", [("A", "x"), ("B", "y"), ("ALL", "z")]),
        ("**Ann:** x\n[10:30] Bo: y", [("Ann", "x"), ("Bo", "y")]),
        ("小郭（笑）：好\n小郭转身走了\n老白∶行\n就这样", [("小郭", "好"), ("老白", "行\n就这样")]),
    ],
)
def test_script_conventions(said, write, script, lines):
    assert said(write(script), format="script") == lines


@pytest.mark.parametrize(
    "scene", ["INT. BAKERY - DAY", "Scene 2", "第二回 夜", "[屋顶]夜", "-----"]
)
def test_a_scene_line_ends_a_conversation(write, scene):
    assert pairs(write(f"A: a\nB: b\n{scene}\nA: c\n[sighs]\nB: d")) == [("a", "b"), ("c", "d")]


ROWS = [["Speaker", "Text"], ["Ana", "NA"], ["007", "None"], ["Ana", 12]]


def test_parquet(said, tmp_path):
    columns = {name: [str(row[n]) for row in ROWS[1:]] for n, name in enumerate(ROWS[0])}
    polars.DataFrame(columns | {"tags": [[1]] * 3}).write_parquet(tmp_path / "table")
    assert said(tmp_path / "table") == [("Ana", "NA"), ("007", "None"), ("Ana", "12")]


@pytest.mark.parametrize("kind", [polars.Binary, polars.Categorical, polars.Enum(["Zoë", "olá"])])
def test_parquet_with_text_of_another_type(said, tmp_path, kind):
    table = polars.DataFrame({"speaker": ["Zoë"], "text": ["olá"]})
    table.cast(kind).write_parquet(tmp_path / "table")
    assert said(tmp_path / "table") == [("Zoë", "olá")]


@pytest.mark.parametrize(
    "clock", [{"time": time(18, 5, 0, 500_000)}, {"time": "6:05 PM"}, {"timestamp": 1710353100}]
)
def test_a_date_column_beside_a_time_column(tmp_path, clock):
    row = {"speaker": "A", "text": "a", "date": datetime(2024, 3, 13)} | clock
    polars.DataFrame([row]).write_parquet(tmp_path / "table")
    (message,) = read_dialogue(tmp_path / "table").conversations[0].messages
    assert iso(message.time).startswith("2024-03-13T18:05:00")


def test_an_accent_stored_apart_from_its_letter_makes_no_other_speaker(said, write):
    table = write("speaker,text\nZo\u00eb,a\nBo,b\nZoe\u0308,c\n")
    assert said(table) == [("Zo\u00eb", "a"), ("Bo", "b"), ("Zo\u00eb", "c")]
    assert said(table, exclude="Zoe\u0308") == [("Bo", "b")]


def test_names_that_differ_only_in_spelling_get_a_warning(said, write, caplog):
    table = write("speaker,text\nAna,a\nBo,b\nana.,c\n")
    assert said(table, alias="ana.=Ana") == [("Ana", "a"), ("Bo", "b"), ("Ana", "c")]
    assert not caplog.text
    assert said(table, exclude="Ana") == [("Bo", "b"), ("ana.", "c")]
    assert '--alias "ana.=Ana"' in caplog.text


@pytest.mark.parametrize("export", ["cornell_raw", "convokit_movie_style", "slack_export.zip"])
def test_a_chat_inside_another_export_is_named_as_skipped(cli, samples, write, tmp_path, export):
    if export.endswith(".zip"):
        shutil.unpack_archive(samples / export, tmp_path)
    else:
        shutil.copytree(samples / export, tmp_path, dirs_exist_ok=True)
    assert not cli("convert", tmp_path).err
    write("speaker,text\nAna,a\n", "family.csv")
    assert "family.csv" in cli("convert", tmp_path).err


def test_workbook(said, tmp_path):
    def cell(value):
        text = f'<c t="inlineStr"><is><t>{value}</t></is></c>'
        return text if isinstance(value, str) else f"<c><v>{value}</v></c>"

    def sheet(rows):
        body = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in rows)
        return f"<worksheet><sheetData>{body}</sheetData></worksheet>"

    kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    sheets = "".join(f'<sheet name="s{n}" sheetId="{n}" r:id="r{n}"/>' for n in (1, 2))
    link = '<Relationships xmlns="x">{}</Relationships>'.format
    links = (f'<Relationship Id="r{n}" Type="{kind}/worksheet" Target="{n}.xml"/>' for n in (1, 2))
    book = f'<Relationship Id="r" Type="{kind}/officeDocument" Target="xl/workbook.xml"/>'
    with zipfile.ZipFile(tmp_path / "book", "w") as saved:
        saved.writestr("_rels/.rels", link(book))
        saved.writestr(
            "xl/workbook.xml", f'<workbook xmlns:r="{kind}"><sheets>{sheets}</sheets></workbook>'
        )
        saved.writestr("xl/_rels/workbook.xml.rels", link("".join(links)))
        saved.writestr("xl/1.xml", sheet([["Read me"]]))
        saved.writestr("xl/2.xml", sheet([["Draft 2"], [], *ROWS]))
    assert said(tmp_path / "book") == [("Ana", "NA"), ("007", "None"), ("Ana", "12")]


def test_tabs_with_and_without_quoting(said, write):
    assert said(write('speaker\ttext\nA\t"Hi," I said\nB\t"so\n')) == [
        ("A", '"Hi," I said'),
        ("B", '"so'),
    ]
    assert said(write('speaker\ttext\nA\t"a\n""b"""\n')) == [("A", 'a\n"b"')]


def test_columns_named_by_options(cli, write):
    table = write("Wer;Frage;Antwort\nAna;Wann?;Jetzt\n", "t.csv")
    assert "'Wer', 'Frage', 'Antwort'. Name it with --speaker-column" in cli("convert", table).err
    options = "--speaker-column", "wer", "--query-column", "Frage", "--text-column", "ANTWORT"
    line = json.loads(cli("convert", table, *options).out)
    assert line == {"query": "Wann?", "reply": "Jetzt", "speaker": "Ana"}


def test_scenes_in_merged_cells_and_scenes_that_recur(write):
    table = "scene,name,line\ninn,A,a\n,B,b\nroad,A,c\n,B,d\ninn,A,e\ninn,B,f\n"
    assert pairs(write(table)) == [("a", "b"), ("c", "d"), ("e", "f")]


def test_links_as_other_programs_write_them(write):
    table = "id,reply_to,user,text\n1,0,A,a\n2,NA,B,b\n3,1.0,C,c\n"
    assert pairs(write(table)) == [("a", "b"), ("a", "c")]


def test_a_table_saved_newest_first_with_a_long_silence(write):
    rows = [
        "14/03/2024,9:01,B,d",
        "14/03/2024,9:00,A,c",
        "13/03/2024,9:01,B,b",
        "13/03/2024,9:00,A,a",
    ]
    assert pairs(write("\n".join(["Date,Time,From,Message", *rows]))) == [("a", "b"), ("c", "d")]


@pytest.mark.parametrize(
    "written",
    [
        *(
            "2024-03-13T18:05:00Z",
            "2024-03-13 20:05+02:00",
            "1710353100",
            "1710353100000",
            "45364.753472",
        ),
        *("13.03.2024 18:05", "3/13/24 6:05 PM", "March 13, 2024 at 6:05 pm", "13-Mar-24 18:05"),
    ],
)
def test_spellings_of_a_time(written):
    assert iso(instants([written])[0]) == "2024-03-13T18:05:00"


def test_the_built_in_corpus_has_short_names():
    dialogue = read_dialogue(["chitchat"])
    assert len(dialogue.conversations) == 7168
    assert all(name.isalpha() and len(name) <= 8 for name in dialogue.people)


def test_public_corpora(public_data):
    friends = read_corpus([public_data / "friends.csv.gz"])
    first_names = {speaker.name.split()[0] for speaker in list(friends.speakers)[:6]}
    assert first_names == {"Rachel", "Ross", "Chandler", "Monica", "Joey", "Phoebe"}
    assert "#ALL#" not in friends.speakers and "Scene Directions" not in friends.speakers

    cped = read_corpus([public_data / "cped"])
    assert len(cped.pairs) + cped.unpaired["several people at once"] == 11_460

    wulin = read_corpus([public_data / "wulin"])
    assert {"老白", "小郭", "佟湘玉", "掌柜"} < {speaker.id for speaker in list(wulin.speakers)[:8]}
    assert not [pair for pair in wulin.pairs if "（" in pair.reply or "引用回复" in pair.reply]
