import re

import phonenumbers
import pytest
from hypothesis import given
from hypothesis import strategies as st
from phonenumbers import PhoneNumberFormat, PhoneNumberType

from pagenerator.corpus.masking import mask


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("write to ana.b+x@mail.example.co.uk.", "write to <email>."),
        ("邮箱是ana@example.com谢谢", "邮箱是<email>谢谢"),
        ("(see https://example.org/a?b=1), ok", "(see <link>), ok"),
        ("ftp://ana:secret@example.org/x or ana@example.org", "<link> or <email>"),
        ("Example.Com/x", "<link>"),
        ("WWW.Example.xy/a!", "<link>!"),
        ("example.com, youtu.be/abc or t.me/+x", "<link>, <link> or <link>"),
        ("去example.cn看看", "去<link>看看"),
        ("on 192.168.0.1:8080/admin", "on <link>"),
        ("call +1 (202) 555-0100 at 9:30", "call <phone> at 9:30"),
        ("555-0100 9:30", "<phone> 9:30"),
        ("(07700 900123)", "(<phone>)"),
        ("06.39.98.12.34", "<phone>"),
        ("06-12-34-56-78", "<phone>"),
        ("2550-1200", "<phone>"),
        ("paid 50€ 612345678 $5", "paid 50€ <number> $5"),
        ("030/23125-123", "<phone>"),
        ("电话13800138000吧", "电话<phone>吧"),
        ("１３８００１３８０００", "<phone>"),
        ("٠٧٧٠٠٩٠٠١٢٣", "<phone>"),
        ("@447700900123 hi", "@<number> hi"),
        ("card 4111 1111 1111 1111", "card <number>"),
        ("code 493817", "code <number>"),
        ("on 12/03/2024 07700 900123", "on 12/03/2024 <phone>"),
    ],
)
def test_private_details_are_masked(text, masked):
    assert mask(text) == masked


@pytest.mark.parametrize(
    "link",
    [
        "https://zh.example.org/wiki/张三",
        "https://example.org/wiki/2008年张三",
        "https://example.org/wiki/《张三》的故事",
        "https://example.org/a（张三）.pdf",
        "https://example.org/a.pdf给张三.zip",
        "https://example.org/s?q=北京，张三&page=2",
        "https://example.org#张三",
        "https://example.org/やまだ・タロー/ｐｒｏｆｉｌｅ",
        "https://example.org/김철수/Иван/أحمد/José/😀",
        "https://例子.中国/张三",
        "https://my例子.com/张三",
        "www.例子.cn/张三",
        "例子.com/张三",
        "example.com/用户/张三",
        "t.me/张三",
        "192.168.0.1:8080/张三",
        "file:///home/张三/a",
    ],
)
def test_a_link_is_masked_whole_in_any_script(link):
    assert mask(f"see {link} now") == "see <link> now"
    assert mask(f"看：{link}，好吗") == "看：<link>，好吗"


@pytest.mark.parametrize(
    "text",
    [
        "看{https://example.org}你好",
        "看{https://example.org:8080}你好",
        "看{https://example.org/a.HTML}你好",
        "看{https://example.org/%E5%BC%A0}你好",
        "看{https://example.org/a}（很好）",
        "看“{https://example.org/a}”很好",
        "（看{https://example.org/张三}）。还有{example.com/b}",
        "{https://example.org}和{https://example.com/}",
    ],
)
def test_prose_that_plainly_follows_a_link_stays(text):
    assert mask(re.sub("[{}]", "", text)) == re.sub("{.*?}", "<link>", text)


@pytest.mark.parametrize(
    "text",
    [
        *("12/03/2024", "2024-03-12 10:30:00", "28.05.23 19.00", "12.03.2024 - 15.03.2024"),
        *(
            "1.2.2024",
            "12 03 2024",
            "10:30-11:45",
            "10.30 - 11.45",
            "9.30 10.30 11.30",
            "0900-1700",
            "2024-03-12T10:30",
        ),
        *("1999-2004", "in 2019 2020 2021", "2023/24", "March 12 2024", "1939–1945"),
        *(
            "$1,299,000.50",
            "1.250.000",
            "€ 1 234 567",
            "249999 €",
            "1299.99",
            "1 500 000",
            "250000",
        ),
        *("1000-2000", "3.14159265", "1 2 3 4 5 6 7", "10 20 30 40", "version 1.2.3", "room 101"),
        *("ok.so what", "Mr.Smith", "e.g. this", "wait...come back", "notes.txt", "@ana hi", "<3"),
    ],
)
def test_dates_times_prices_and_years_stay(text):
    assert mask(text) == text


@pytest.mark.parametrize(
    "style", [PhoneNumberFormat.E164, PhoneNumberFormat.INTERNATIONAL, PhoneNumberFormat.NATIONAL]
)
@pytest.mark.parametrize("kind", [PhoneNumberType.MOBILE, PhoneNumberType.FIXED_LINE])
def test_every_countrys_example_number_is_masked(style, kind):
    examples = (
        phonenumbers.example_number_for_type(region, kind)
        for region in sorted(phonenumbers.SUPPORTED_REGIONS)
    )
    written = [phonenumbers.format_number(number, style) for number in examples if number]
    long_enough = [number for number in written if sum(map(str.isdigit, number)) >= 7]
    masked = ("call <phone>!", "call <number>!")
    assert len(long_enough) > 200
    assert [number for number in long_enough if mask(f"call {number}!") not in masked] == []


PIECES = [*"0123456789 .-/:,+()@$a", "555", "2024", ".com", "www.", "http://", "ana", "\n"]
PIECES += ["张", "，", "）", ".pdf"]


@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join))
def test_masking_twice_changes_nothing(text):
    assert mask(mask(text)) == mask(text)


@pytest.mark.parametrize("mark", ["\u200e", "\u200f", "\u202c"])
def test_direction_marks_do_not_hide_a_phone_number(mark):
    assert mask(f"call +972{mark} 50{mark}-123{mark}-4567 now") == "call <phone> now"
