"""Real clicks in Chromium, judged by what the bodies then do."""

import pytest
from support.bench import FAST, SLOW, Rover
from support.remote import until

from plexa_space import Space
from plexa_space.control import connect
from scp_body import ToolCall

expect = pytest.importorskip("playwright.sync_api").expect
pytestmark = [pytest.mark.browser, pytest.mark.slow]
MARKUP = "<img src=x onerror=window.ran=1><b class=made>{{window.ran=1}}</b>`${window.ran=1}`</script>"
PHONE = {"width": 360, "height": 700}


@pytest.fixture
def page(yard, dashboard, visit):
    opened = visit(dashboard().url)
    expect(opened.locator(".body")).to_have_count(2)
    return opened


def press(place, name):
    place.get_by_role("button", name=name, exact=True).locator("visible=true").click()


def open_tab(page, name):
    page.get_by_role("tab", name=name).click()


def rows(page, text=""):
    return page.locator("tbody tr:visible", has_text=text)


def test_a_decision_tells_its_why_and_its_lesson_can_be_forgotten(yard, page):
    yard.decide(7.25)
    assert yard.decide(7.25).source == "exact"
    rows(page, "exact").click()
    for words in ("7.25", str(FAST), "taught by", "asked by the gap", "said by the gap"):
        expect(page.locator(".details")).to_contain_text(words)
    press(page, "Forget")
    press(page, "Forget for good")
    expect(page.locator(".details")).to_be_hidden()
    until(lambda: not any(body.local_memory.lesson_ids() for body in (yard.left, yard.right)))
    assert yard.decide(7.25).source == "brain"


def test_waiting_calls_are_approved_denied_and_edited_one_by_one(yard, page):
    first = yard.space.invoke("left", ToolCall("honk", {"times": 1}))
    second = yard.space.invoke("right", ToolCall("honk", {"times": 2}))
    press(page.locator(".banner", has_text="times=2"), "Deny")
    assert second.result(30).refusal
    press(page.locator(".banner", has_text="times=1"), "Approve")
    assert first.result(30).value == 1

    third = yard.space.invoke("left", ToolCall("honk", {"times": 30, "pitch": 440.123456}))
    press(page.locator(".banner", has_text="times=30"), "Edit")
    expect(page.get_by_label("Call")).to_have_value("honk(times=30, pitch=440.123456)")
    page.get_by_label("Call").fill("honk(times=")
    press(page, "Approve as edited")
    expect(page.locator(".form")).to_contain_text("is not a call")
    page.get_by_label("Call").fill("honk(times=3)")
    press(page, "Approve as edited")
    assert third.result(30).value == 3
    assert (yard.left.calls.count("honk 30"), yard.right.calls.count("honk 2")) == (0, 0)
    expect(page.locator(".banner:visible")).to_have_count(0)


def test_a_taught_rule_decides_and_a_bad_one_says_what_is_wrong(yard, page):
    open_tab(page, "Rules")
    press(page, "Teach a rule")
    expect(page.locator(".form")).to_contain_text("drive(speed=0..1)")
    page.get_by_label("When").fill("gap > 5")
    page.get_by_label("Then").fill("drvie(speed=0.2)")
    press(page, "Teach")
    expect(page.locator(".form .bad")).to_contain_text("drvie")
    page.get_by_label("Then").fill("drive(speed=0.2)")
    press(page, "Teach")
    expect(rows(page, "human")).to_contain_text("gap > 5")
    expect(rows(page, "new →")).to_have_count(1)
    assert until(lambda: (answer := yard.decide(9.0)).source == "rule" and answer).decision == SLOW


def test_a_weighted_rule_shows_the_score_of_each_indicator(yard, page):
    open_tab(page, "Rules")
    press(page, "Teach a rule")
    page.get_by_text("A weighted rule").click()
    page.get_by_label("Whole rule").fill(
        "indicators:\n- {variable: gap, condition: '< 3', weight: 0.7}\n"
        "- {variable: gap, condition: '< 2', weight: 0.2}\nthreshold: 0.6\nthen: stop"
    )
    press(page, "Teach")
    expect(rows(page, "human")).to_have_count(1)
    until(lambda: yard.decide(1.0).source == "rule")
    open_tab(page, "Live")
    page.mouse.move(0, 0)
    page.locator(".decisions .pill", has_text="rule").first.click()
    expect(page.locator(".score")).to_have_text(
        ["gap < 30.7", "gap < 20.2", "Total, against a threshold of 0.60.9"]
    )


def test_the_goal_is_changed(yard, page):
    press(page, "Change goal")
    page.get_by_label("Goal", exact=True).fill("go home")
    press(page, "Change")
    expect(page.locator(".goal")).to_contain_text("go home")
    assert yard.space.goal == "go home"


def test_the_stop_is_in_reach_on_a_phone_through_a_dialog(yard, page):
    page.set_viewport_size(PHONE)
    press(page, "Change goal")
    expect(page.locator(".form")).to_be_visible()
    expect(page.locator("#stop")).to_be_in_viewport(ratio=1)
    press(page, "STOP")
    expect(page.locator("#stop-news")).to_have_text("Every body has stopped.")
    assert yard.left.stats()["stopped"] and yard.right.stats()["stopped"]
    press(page, "Cancel")
    expect(page.locator(".alarm:visible")).to_contain_text("2 of 2 bodies stopped")
    press(page, "Release")
    press(page, "Release now")
    until(lambda: not yard.left.stats()["stopped"])


def test_the_stop_needs_no_websocket(yard, dashboard, visit):
    page = visit(dashboard().url)
    page.route("**/_nicegui_ws/**", lambda route: route.abort())
    page.route_web_socket("**/*", lambda socket: socket.close())
    page.reload()
    press(page, "STOP")
    until(lambda: yard.left.stats()["stopped"])
    expect(page.locator(".body")).to_have_count(0)


def test_one_body_is_stopped_alone(yard, page):
    page.locator(".body", has_text="right").click()
    press(page, "Stop this body")
    expect(page.locator(".body .pill")).to_have_text(["ok", "stopped"])
    assert yard.right.stats()["stopped"] and not yard.left.stats()["stopped"]


def test_a_lost_system_is_told_of_and_found_again(new_yard, dashboard, visit):
    first = new_yard()
    page = visit(dashboard().url)
    expect(page.locator(".body")).to_have_count(2)
    first.space.close()
    expect(page.locator(".alarm:visible")).to_contain_text("does not answer")
    press(page, "STOP")
    expect(page.locator("#stop-news")).to_contain_text("NOT confirmed")
    new_yard().decide(1.0)
    expect(rows(page, "brain")).to_have_count(1)
    expect(page.locator(".banner:visible")).to_have_count(0)


def test_the_list_holds_still_under_the_pointer(yard, page):
    yard.decide(1.0)
    rows(page).hover()
    yard.decide(9.0)
    expect(page.locator(".tiles")).to_contain_text("of 2 decisions")
    page.wait_for_timeout(1500)
    expect(rows(page)).to_have_count(1)
    page.mouse.move(0, 0)
    expect(rows(page)).to_have_count(2)


def test_markup_from_a_body_and_a_brain_stays_text(yard, page):
    def shows(place):
        expect(page.locator(place).locator("visible=true").first).to_contain_text(MARKUP)
        assert page.evaluate("window.ran ?? document.querySelector('.made, img[src=x]')") is None
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    page.set_viewport_size(PHONE)
    yard.words = MARKUP
    yard.right.emit("noise", {"half a pair": "\ud800"})
    yard.space.set_goal(MARKUP + "x" * 300)
    shows(".goal")
    yard.decide(1.0, **{"sign": MARKUP, ":" + MARKUP: 1})
    rows(page, "left").click()
    shows(".details .facts")
    shows(".details .transcript")
    press(page, "Close")
    yard.space.invoke("left", ToolCall("honk", {"times": 1}))
    shows(".banner.waiting")
    open_tab(page, "Lessons")
    shows("td.cell-situation")
    yard.space.estop(MARKUP)
    shows(".banner.alarm")
    open_tab(page, "Trail")
    shows("td.cell-what:has-text('onerror')")
    shows("td.cell-event")
    page.reload()
    shows(".banner.alarm")


def test_a_stored_memory_is_paged_through_and_corrected(tmp_path, dashboard, visit):
    memory = tmp_path / "stored.db"
    with Space(goal="explore", memory=memory) as space:
        rover = space.add_body(Rover("rover"))
        for number in range(30):
            rover.learn_from_brain({"gap": number / 3}, SLOW)
    page = visit(dashboard("--memory", memory).url)
    expect(rows(page)).to_have_count(25)
    expect(page.locator("#stop")).to_have_count(0)
    press(page, "Last page")
    expect(rows(page)).to_have_count(5)
    rows(page).last.click()
    press(page, "Forget")
    press(page, "Forget for good")
    expect(rows(page)).to_have_count(4)
    press(page, "Teach a rule")
    page.get_by_label("When").fill("gap < 1")
    page.get_by_label("Then").fill("stop")
    press(page, "Teach")
    expect(page.get_by_text("Taught to every")).to_be_visible()
    with connect(memory=str(memory)) as stored:
        status = stored.call("status")
    assert (status["lessons"], status["rules"]) == (29, 1)


def test_a_token_is_typed_once(yard, dashboard, visit):
    page = visit(dashboard(PLEXA_TOKEN='s3;"cret%41').url)
    page.get_by_label("token").fill('s3;"cret%41')
    press(page, "Open")
    expect(page.locator(".body")).to_have_count(2)
    assert "cret" not in page.url + page.evaluate("document.cookie")
    press(page, "STOP")
    until(lambda: yard.left.stats()["stopped"])
