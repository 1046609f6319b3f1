from onrecord_mkdocs.browser.packing import unpacked
from support.serving import serving

POST = 'Regret was {{ total(trials("poker"), "regret") }} chips.\n\n> First I %s on the note.\n'
REGRET = '>%d</a> <small class="or-note">(1 trial left out)</small> chips'


def test_problems_show_in_the_page_and_the_server_lives_on(poker):
    trial = f"records/poker/{poker.ids['SKIPPER']}.html"
    poker.page(POST % "updated")
    with serving(poker.root) as server:
        page_with = server.page_with
        assert 'data-place="docs/index.md:3"' in page_with("index.html", "or-has-faults")

        poker.page(POST % "update" + '\n{{ chart(trials("poker"), by="note", show="decision") }}')
        page = page_with("index.html", 'class="marks"')
        assert "or-has-faults" not in page and REGRET % 14 in page
        assert "First I update on the note.</mark>" in page_with(trial, "Quoted in")

        poker.edit("records/poker/study.py", "3.5", "2.5")
        page_with("index.html", REGRET % 10)
        page_with(trial, "<dt>regret</dt><dd>2.5<")

        whole = poker.journal.read_bytes()
        poker.journal.write_bytes(whole.replace(b"Skip number 2", b"Skip number 7"))
        assert poker.journal.name in page_with("index.html", "or-has-faults")
        poker.journal.write_bytes(whole)
        assert "or-has-faults" not in page_with("index.html", REGRET % 10)
        index = page_with("records/poker/data/index.js", "receive(")
        assert poker.ids["CUT"].encode() in unpacked(index.encode())


def test_a_file_that_a_measure_reads_is_read_again(poker):
    poker.write("weight.txt", "2")
    measure = '\n\n@measure\ndef weight(trial):\n    return int(open("weight.txt").read())\n'
    poker.write("records/poker/study.py", poker.read("records/poker/study.py") + measure)
    poker.page('It weighs {{ total(trials("poker"), "weight") }}.\n')
    with serving(poker.root) as server:
        server.page_with("index.html", ">32</a>")
        poker.write("weight.txt", "3")
        assert ">32</a>" not in server.page_with("index.html", ">48</a>")
