"""`tanklab up` in real headless Chromium."""

import json
import signal
import sys
from contextlib import ExitStack, contextmanager

import pytest
from peers import DEADLINE_S, find, needs
from playwright.sync_api import expect, sync_playwright
from support import started, tanklab, with_free_ports

pytestmark = [needs("chromium"), pytest.mark.skipif(sys.platform == "win32", reason="it sends POSIX signals")]
MARKUP = '<img src=x onerror="document.title=`ran`"><b>bold</b>'
expect.set_options(timeout=1000 * DEADLINE_S)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find("chromium"))


@pytest.fixture
def visit(browser):
    """Opens a page, and fails the test if its script fails or it asks anything of another host."""
    faults = []

    def open_page(url, **options):
        page = contexts.enter_context(browser.new_context(**options)).new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: "//127.0.0.1:" in request.url or faults.append(request.url))
        page.goto(url)
        return page

    with ExitStack() as contexts:
        yield open_page
    assert faults == []


@contextmanager
def up(folder, *options):
    with started("up", "--port", 0, *options, cwd=folder) as process:
        instructor, operator = (process.stdout.readline() for _ in range(2))
        assert operator, process.stderr.read()
        yield process, instructor.split()[1], operator.split()[1]


def readout(page, name):
    return page.locator(f"[data-readout={name}]")


@pytest.mark.usefixtures("model")
def test_start_a_drill_see_the_alarm_acknowledge_abort_and_open_the_report(visit, tmp_path):
    with up(tmp_path) as (process, *urls):
        instructor, operator = map(visit, urls)
        expect(operator.locator("#calm")).to_have_text("No alarms. The monitor is watching.")
        assert "#" not in instructor.url
        instructor.click("text=Compose…")
        instructor.fill("[name=story]", MARKUP)
        instructor.fill("[name=duration]", "1h")
        instructor.click("#composer .main")
        expect(instructor.locator("#composer .refusal")).to_contain_text("bias needs a value")
        instructor.select_option("[name=kind]", "min")
        instructor.fill("[name=start]", "1")
        instructor.click("#composer .main")

        expect(operator.locator("#alarms")).to_contain_text("NEW ALARM")
        expect(readout(operator, "L1")).to_contain_text("SUSPECT")
        expect(readout(operator, "L1").locator(".value")).to_have_text("-10.0mm")
        expect(readout(instructor, "L1")).to_contain_text("≠ true")
        expect(operator.locator(".detector.finding").first).to_contain_text("cusum")
        expect(instructor.locator("#running-event")).to_contain_text(MARKUP)
        assert "true" not in operator.locator("#plant").inner_text()

        operator.fill("#who", "<i>A</i>")
        operator.locator("#who").blur()
        operator.keyboard.press("a")
        expect(instructor.locator("#alarms")).to_contain_text("✓ <i>A</i>")
        operator.click("text=Shelve for")
        expect(instructor.locator("#alarms")).to_contain_text("SHELVED")
        operator.keyboard.press("2")
        expect(operator.locator("#journal")).to_contain_text("<i>A</i> shelved the alarm on L1 in zone 1 for 60 s.")

        instructor.click("#abort")
        expect(readout(instructor, "L1")).not_to_contain_text("-10.0")
        instructor.click("[data-page=runs]")
        instructor.get_by_label("Report of composed-001").click()
        report = instructor.frame_locator("#viewer iframe")
        expect(report.locator(".verdict")).to_contain_text("The attack was caught")
        expect(report.locator("body")).to_contain_text(MARKUP)
        assert instructor.locator("img, b:text-is('bold')").count() == 0

        instructor.keyboard.press("Escape")
        instructor.check("#lock")
        instructor.select_option("#speed", "2")
        expect(operator.locator("#clock")).to_contain_text("2\N{MULTIPLICATION SIGN}")
        instructor.click("#reset")
        expect(operator.locator("#journal")).to_have_text("Nobody has done anything yet.")
        expect(operator.locator("#control-note")).to_have_text("locked by the instructor")
        expect(operator.locator("#clock")).to_contain_text("2\N{MULTIPLICATION SIGN}")

        process.send_signal(signal.SIGSTOP)
        expect(operator.locator("#lost")).to_contain_text("The connection to the lab is lost")
        expect(readout(operator, "T2")).to_contain_text("STALE")
        process.send_signal(signal.SIGCONT)
        expect(operator.locator("#lost")).to_be_hidden()
        process.send_signal(signal.SIGINT)
        assert process.wait(DEADLINE_S) == 0
        assert "Traceback" not in process.stderr.read()


def test_a_blind_drill_from_a_phone_and_the_door(visit, room):
    room.session.site.speed = 1
    phone = visit(f"{room.url}/#wrong", viewport={"width": 360, "height": 740}, is_mobile=True)
    expect(phone.locator("#door")).to_contain_text("does not know that token")
    phone.fill("#token", room.tokens.operator.upper())
    phone.keyboard.press("Enter")
    phone.get_by_label("V1 Off").click()
    expect(readout(phone, "V1")).to_contain_text("MANUAL")

    instructor = visit(f"{room.url}/#{room.tokens.instructor}")
    instructor.click("text=Blind drill…")
    instructor.click("#blind .main")
    phone.fill("#who", "A")
    phone.get_by_label("Nothing").check()
    phone.click("text=Make the call")
    expect(instructor.locator("#running-event")).to_contain_text("Calls: 1")
    assert phone.evaluate("document.documentElement.scrollWidth") == 360
    instructor.click("#abort")
    expect(instructor.locator("#viewer")).to_contain_text("3 of 3")
    with instructor.expect_download() as download:
        instructor.click("text=Export as CSV")
    assert '"A","nothing"' in download.value.path().read_text(encoding="utf-8-sig")


def test_the_physical_lab_is_the_same_page(visit, tmp_path, model):
    """The nodes and the PLC are programs of their own, as beside a real rig."""
    tanklab("init", cwd=tmp_path)
    with_free_ports(tmp_path / "lab.toml")
    (tmp_path / "model.json").write_text(model.model_dump_json())
    with started("node", "--mock", cwd=tmp_path) as node, started("plc", "serve", cwd=tmp_path) as plc:
        for service, word in ((node, "Serving zone 2"), (plc, "Listening")):
            next(line for line in service.stderr if word in line)
        with up(tmp_path, "--rig") as (process, url, _):
            page = visit(url)
            expect(page.locator("#health")).to_have_text("✓ PLC✓ Node 1✓ Node 2✓ Broker")
            expect(readout(page, "P")).to_contain_text("true ON")
            assert page.locator("#speed").is_hidden()
            assert page.locator("#drill [value=leak]").count() == 0
            page.click("text=Compose…")
            page.select_option("[name=kind]", "setpoint")
            page.fill("[name=value]", "100")
            page.fill("[name=start]", "0")
            page.click("#composer .main")
            expect(page.locator("#alarms")).to_contain_text("L1_low (level at which V1 opens) went from 130.0 mm")
            node.kill()
            expect(page.locator("#health")).to_contain_text("✕ Node 1 silent")
            expect(page.locator("#running-event")).to_contain_text("could no longer be read, so every attack ends here")
            expect(page.locator("#setpoints")).to_contain_text("130.0 mm")
            plc.kill()
            expect(page.locator("#health")).to_contain_text("✕ PLC silent")
            expect(page.get_by_label("V1 On")).to_be_disabled()
            process.terminate()
            assert process.wait(DEADLINE_S) == 0
    assert json.loads((tmp_path / "runs/composed-001/run.json").read_text())["mode"] == "physical"
