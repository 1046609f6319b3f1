import pytest

from onrecord.verify.writeups.markdown import spans_in
from onrecord.verify.writeups.numerals import parse_number


@pytest.mark.parametrize(
    ("text", "notation", "numerals"),
    [
        ("69%", "single", ["69%"]),
        ("3,71", "single", ["3.71"]),
        ("0,125", "single", ["0.125"]),
        ("1,234.50", "single", ["1234.50"]),
        ("− 4.46", "single", ["-4.46"]),
        ("282K", "single", ["282e3"]),
        ("1.5 million", "single", ["1.5e6"]),
        ("3 × 10^-4", "single", ["3e-4"]),
        ("p = 1.4×10⁻¹⁴", "single", ["1.4e-14"]),
        ("twenty-one percent", "single", ["21%"]),
        ("1 200 of 4 800", "fraction", ["1200", "4800"]),
        ("none of the twelve", "fraction", ["0", "12"]),
        ("3.7 +/- 0.2", "spread", ["3.7", "0.2"]),
        ("31–47%", "range", ["31%", "47%"]),
        ("10-20K", "range", ["10e3", "20e3"]),
        ("[-0.3, -0.1]", "range", ["-0.3", "-0.1"]),
    ],
)
def test_a_number_is_parsed_as_people_type_it(text, notation, numerals):
    number = parse_number(text)
    assert number.notation == notation
    assert [f"{n.value}{f'e{n.scale}' * bool(n.scale)}{'%' * n.percent}" for n in number.numerals] == numerals
    assert all(text[numeral.start : numeral.end] == numeral.text for numeral in number.numerals)
    assert [listed.text for listed in spans_in(f"It was {text} in all.").numbers] == [text]


def test_a_bound_and_the_decimals_are_kept():
    number = parse_number("p <= .050")
    assert (number.bound, number.numerals[0].decimals, parse_number("about half")) == ("≤", 3, None)


@pytest.mark.parametrize(
    ("page", "results"),
    [
        ("It used 282K tokens over 160 turns. All 40 runs took 12.4s.", ["282K", "160", "40", "12.4"]),
        ("Heron 7 100% and Seat 2 won in 2024, on March 3 and 4 May [12].", ["100%"]),
        ("Llama 3 70B beat Opus\n4.6 and the 7B models at 5-shot, in Tables 2 and 3.", []),
        ("It got **0.81** ± 0.02, or **12**/16.", ["0.81 ± 0.02", "12/16"]),
        ("### 2026-06-27: 58 tasks", ["58"]),
        ("3.2 Further results\n===", []),
        ("## References\n\n### Papers\n\nA. B. 12(3), 45–67.\n\n## Appendix\n\nWe ran 9 more.", ["9"]),
    ],
)
def test_names_dates_and_sections_are_no_results(page, results):
    assert [number.text for number in spans_in(page).numbers] == results
