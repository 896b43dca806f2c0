"""These are in one file so that they share one server."""

import io
import re

import pypdf
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.lab import busywork, delegate, reply, report
from tests.scripted import Call, Gate, Refuse, Turn

SCRIPT = "<script>document.title = 'ran'</script>"
NOTIFICATIONS = """document.hasFocus = () => false;
window.told = [];
window.Notification = class {
  static permission = "granted";
  static requestPermission = async () => "granted";
  constructor(title, { body }) { told.push([title, body]); }
};"""


def launch(site, page, **order):
    order = {"task": "Look into it.", "model": "scripted", "budget": "1000", "max_steps": 50, **order}
    run = site.api.post("/runs", json=order).raise_for_status().json()["id"]
    page.goto(f"/runs/{run}/")
    expect(page.locator("#connection")).to_have_text("Live")
    return run


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def shows_spent(page, credits):
    expect(page.get_by_role("meter")).to_have_attribute("aria-valuenow", str(credits))


def equals_a_fresh_load(page):
    fresh = page.context.new_page()
    fresh.goto(page.url)
    expect(fresh.locator("#connection")).to_have_text("Live")
    expect(page.locator("main")).to_have_text(fresh.locator("main").inner_text(), use_inner_text=True)
    assert page.title() == fresh.title()
    fresh.close()


def test_a_newcomer_runs_the_example_and_is_asked_to_continue(chromium, site):
    with chromium.new_context() as context:
        page = context.new_page()
        page.goto(site.login_link("newcomer"))
        page.get_by_role("button").click()
        page.get_by_role("link", name="Skip for now").click()
        expect(page.locator("#connection")).to_have_text("Live")
        button(page, "Run the example").click()
        expect(button(page, "Continue")).to_be_visible()
        expect(page.locator("main header")).to_contain_text("Demo: no AI, simulated prices")


def test_a_run_is_launched_watched_continued_and_relaunched(page, provider):
    second = Gate(after=0.5)
    provider.script = lambda request: [
        reply(10, Call("read_file", {"path": "lease.txt"})),
        reply(
            10,
            report("The rent is **4,200**.", "The deposit"),
            text="Noting the rent. " * 4,
            chunks=4,
            gate=second,
        ),
        reply(5, text="Sign the lease."),
    ][min(request.step, 2)]
    page.goto("/runs/new/")
    page.get_by_label("What should the agent do?").fill("Should I sign?")
    files = {"lease.txt": b"The rent is 4,200.", "scan.pdf": b"%PDF-1.4 and no more"}
    page.locator("[type=file]").set_input_files(
        [{"name": name, "mimeType": "text/plain", "buffer": content} for name, content in files.items()]
    )
    expect(page.locator(".upload.refused")).to_contain_text("scan.pdf")
    page.get_by_role("button", name="Quick look").click()
    expect(page.locator("#budget-echo")).to_have_text("25 credits = US$ 0.25")
    page.get_by_label("Budget, in credits").fill("15,0")
    button(page, "Launch").click()

    shows_spent(page, 10)
    page.evaluate("window.neverReloaded = true")
    expect(page.locator("#meter")).to_contain_text("up to 20.00 in flight")
    second.open()
    shows_spent(page, 20)
    expect(page.get_by_role("heading", name="The budget ran out")).to_be_visible()
    expect(page.locator("#result-text")).to_have_text("The rent is 4,200.")
    expect(page).to_have_title(re.compile("^Stopped at the budget · Should I sign"))

    with page.expect_response("**/quote/") as quote:
        page.get_by_label("The deposit").check()
    assert quote.value.text().strip() == "at most 20.00"
    page.get_by_label("New budget").fill("20")
    button(page, "Continue").click()
    expect(page.get_by_label("New budget")).to_be_focused()
    expect(page.get_by_role("alert")).to_contain_text("must be above the 20 credits")
    page.get_by_label("New budget").fill("200")
    button(page, "Continue").dblclick()
    expect(page.locator("#result-text")).to_have_text("Sign the lease.")
    shows_spent(page, 25)
    assert "- The deposit" in provider.requests[-1].raw.decode()
    assert page.evaluate("window.neverReloaded")
    equals_a_fresh_load(page)

    page.get_by_role("tab", name="Sources").click()
    expect(page.locator("#sources")).to_contain_text("lease.txt")
    page.get_by_text("Ask a follow-up").click()
    page.locator(".relaunch summary").click()
    button(page, "Relaunch").click()
    expect(page.locator("#lineage")).to_contain_text("Relaunch of")
    expect(page.locator("#status")).to_contain_text("Completed")
    page.get_by_role("link", name="compare").click()
    expect(page.locator("main")).to_contain_text("The two have cost the same.")


def test_live_updates_keep_focus_open_rows_typed_text_and_scroll(page, site, provider):
    middle, end = Gate(), Gate()
    gates = {20: middle, 25: end}
    provider.script = lambda request: reply(1, busywork(request), gate=gates.get(request.step))
    run = launch(site, page, max_steps=26)
    shows_spent(page, 20)
    row = page.locator(".step > details").nth(2)
    row.locator("summary").press("Enter")
    expect(row).to_contain_text("US$ per million")
    page.evaluate("timeline.scrollTop = 40; scrollTo(0, 60)")
    middle.open()
    expect(page.locator(".step")).to_have_count(26)
    expect(row.locator("summary")).to_be_focused()
    expect(row.get_by_text("US$ per million")).to_be_visible()
    assert page.evaluate("[timeline.scrollTop, scrollY]") == [40, 60]

    end.open()
    request = page.get_by_label("A request")
    request.fill("Half a thought")
    site.api.post(f"/runs/{run}/relaunch", json={"budget": "1", "max_steps": 1}).raise_for_status()
    expect(page.locator("#lineage")).to_contain_text("Relaunched as")
    expect(request).to_have_value("Half a thought")
    expect(request).to_be_focused()

    page.goto(row.get_by_role("link", name="Link to this step").get_attribute("href"))
    page.reload()
    expect(row.get_by_text("US$ per million")).to_be_in_viewport()


def test_streamed_text_a_wait_and_stop_now_each_show(page, site, provider):
    watching = Gate()
    provider.script = [
        Turn(fault=Refuse(429, retry_after=1), gate=watching),
        Turn("Streaming words. " * 20, chunks=20, seconds=2, gate=Gate(after=0.9)),
    ]
    launch(site, page)
    watching.open()
    expect(page.locator("#waiting")).to_contain_text("Waiting for the provider.")
    expect(page.locator(".draft")).to_contain_text("Streaming words.")
    expect(page.locator("#waiting")).to_be_hidden()
    button(page, "Stop").click()
    expect(page.locator("#status")).to_contain_text("Stopping")
    button(page, "Stop now").click()
    expect(page.locator("#verdict")).to_contain_text("Calls that were cut off are charged as estimates.")
    expect(page.locator(".continue").first).to_be_visible()
    equals_a_fresh_load(page)


def test_text_stays_text_and_nothing_remote_is_requested(page, site, provider):
    answer = f"{SCRIPT}\n\n![chart](http://127.0.0.1:{provider.port}/chart.png)"
    write = Call("write_file", {"path": "page.md", "content": answer})
    provider.script = [reply(1, write, text=answer), reply(1, text=answer)]
    launch(site, page, task=SCRIPT, label=SCRIPT)
    expect(page.locator("#status")).to_contain_text("Completed")
    page.locator(".step summary").first.click()
    for place in ("h1", "#result-text", ".step .prose"):
        expect(page.locator(place)).to_contain_text(SCRIPT)
    page.get_by_role("tab", name="Result").press("ArrowRight")
    page.locator(".file summary").click()
    expect(page.locator(".preview")).to_contain_text(SCRIPT)
    expect(page.locator("main img, main script")).to_have_count(0)
    page.goto("/")
    page.get_by_label("Search").fill("<script>")
    expect(page).to_have_url(re.compile(r"/\?q=%3Cscript%3E$"))
    expect(page.locator(".run-row a")).to_have_text([SCRIPT])
    expect(page.locator("#total")).to_contain_text("1 run · 2.00 credits")
    expect(page.locator("#connection")).to_have_text("Live")


def test_the_list_moves_a_run_that_stops_to_the_top_and_tells_of_it(page, site, provider):
    gate = Gate()
    provider.script = [reply(12, "list_files", gate=gate)]
    page.add_init_script(NOTIFICATIONS)
    run = launch(site, page, task="Tell me.", budget="10")
    running = page.context.new_page()
    running.add_init_script(NOTIFICATIONS)
    running.goto("/?status=active")
    expect(running.locator("#connection")).to_have_text("Live")
    page.goto("/")
    button(page, "Notify me").click()
    link = page.locator(f"#run-{run} a")
    link.focus()
    gate.open()
    expect(page.locator(f"#decisions #run-{run}")).to_contain_text("12.00 of 10")
    expect(link).to_be_focused()
    expect(page).to_have_title(re.compile(r"^\(\d+\) Runs"))
    expect(running.locator(f"#run-{run}")).to_have_count(0)
    assert page.evaluate("told") == running.evaluate("told") == [["Stopped at the budget", "Tell me."]]
    running.close()


def drop(page, *paths):
    """As a file manager does it. A drop that a script makes up cannot hold a folder."""
    browser = page.context.new_cdp_session(page)
    data = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
    for kind in ("dragEnter", "dragOver", "drop"):
        browser.send("Input.dispatchDragEvent", {"type": kind, "x": 300, "y": 300, "data": data})


def test_a_dropped_folder_is_walked_and_a_form_waits_for_its_files(page, provider, tmp_path):
    for name in (
        "offers/a.txt",
        "offers/old/b.txt",
        "offers/.DS_Store",
        "offers/.git/HEAD",
        "none/.keep",
        "c.txt",
    ):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("The rent is 4,200.")
    provider.script = [reply(12, "list_files"), reply(1, text="Written up.")]
    held = []
    page.route("**/uploads/", lambda route: held.append(route))

    def let_through(count):
        expect(page.locator(".upload progress")).to_have_count(count)
        expect(button(page, "Waiting for the files…")).to_be_visible()
        while len(held) < count:
            page.wait_for_timeout(10)
        while held:
            held.pop().continue_()

    page.goto("/runs/new/")
    page.get_by_label("What should the agent do?").fill("Compare.")
    page.get_by_label("Budget, in credits").fill("10")
    drop(page, tmp_path / "offers", tmp_path / "none", tmp_path / "c.txt")
    expect(page.locator(".upload.refused .name")).to_have_text(["none holds no files."])
    expect(page.locator(".upload:has(progress) .name")).to_have_text(["c.txt", "a.txt", "b.txt"])
    button(page, "Launch").click()
    let_through(3)

    write_up = page.get_by_role("button", name="Write up what you have")
    expect(write_up).to_be_visible()
    assert all(name in provider.requests[-1].raw.decode() for name in ("a.txt", "b.txt", "c.txt"))
    drop(page, tmp_path / "c.txt")
    write_up.click()
    page.get_by_label("A request").focus()
    let_through(1)
    expect(page.get_by_role("alert")).to_contain_text("A write-up reads no files.")
    shows_spent(page, 12)


def test_a_run_is_launched_and_continued_by_keyboard_and_its_statement_prints_alone(page, provider):
    def tab_to(target):
        expect(target).to_be_visible()
        element = target.element_handle()
        for _ in range(40):
            page.keyboard.press("Tab")
            if element.evaluate("it => it === document.activeElement"):
                return
        raise AssertionError(f"Tab never reaches {target}")

    provider.script = [
        reply(15, "list_files"),
        reply(15, report("Half.")),
        reply(5, text="A private answer."),
    ]
    page.goto("/runs/new/")
    tab_to(page.get_by_label("What should the agent do?"))
    page.keyboard.type("Check the lease.")
    for name in ("Quick look", "Launch"):
        tab_to(page.get_by_role("button", name=name))
        page.keyboard.press("Enter")
    tab_to(page.get_by_label("New budget"))
    page.keyboard.type("90\n")
    expect(page.locator("#result-text")).to_have_text("A private answer.")
    expect(page.get_by_role("meter")).to_have_attribute("aria-valuemax", "90")
    tab_to(page.get_by_role("tab", name="Result"))
    page.keyboard.press("End")

    expect(page.locator("#statement")).to_contain_text("In dollars")
    [sheet] = pypdf.PdfReader(io.BytesIO(page.pdf())).pages
    printed = " ".join(sheet.extract_text().split())
    assert printed.startswith("Statement for run")
    assert all(words in printed for words in ("Check the lease.", "35.00", "US$ 0.35"))
    assert not any(words in printed for words in ("private answer", "Print", "Delete", "Members"))


def test_no_page_has_a_serious_fault_of_accessibility_in_either_theme(chromium, page, site, provider):
    def check(page=page):
        page.evaluate(Axe().axe_script)
        # Only contrast can differ between the themes.
        for scheme, rules in (("light", {}), ("dark", {"runOnly": ["color-contrast", "link-in-text-block"]})):
            page.emulate_media(color_scheme=scheme, reduced_motion="reduce")
            found = page.evaluate("rules => axe.run(rules)", {"resultTypes": ["violations"], **rules})
            serious = [fault for fault in found["violations"] if fault["impact"] in ("serious", "critical")]
            assert [(fault["id"], [node["html"] for node in fault["nodes"]]) for fault in serious] == [], (
                page.url
            )
        page.set_viewport_size({"width": 360, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") == 360, page.url
        page.set_viewport_size({"width": 1280, "height": 800})

    # An estimate that passes a budget, so that the Spend pages have rows.
    provider.script = [Turn("Words. " * 50, chunks=10, gate=(gate := Gate(after=0.9)))]
    run = launch(site, page, budget="0.01")
    gate.wait()
    site.api.post(f"/runs/{run}/stop", json={"now": True}).raise_for_status()
    site.wait_for_run(run)
    gate.open()

    page.goto(f"/runs/{site.launch_demo(budget='1')}/")
    page.locator(".relaunch summary").click()
    page.locator(".step summary").first.click()
    page.get_by_role("tab", name="Statement").click()
    expect(page.locator("#statement")).to_contain_text("Simulated, not money")
    check()
    for address in (
        "/",
        "/runs/new/",
        "/spend/",
        "/models/",
        "/members/",
        "/account/",
        "/models/new/ollama/",
        "/spend/overshoot/",
        f"/spend/charges/?run={run}",
    ):
        page.goto(address)
        check()
    page.goto(page.locator("a[href*='/correct/']").get_attribute("href"))
    check()

    # On a page of its own, since the browser reports an error page as a fault. They all share one frame.
    with chromium.new_context(base_url=site.url) as context:
        stranger = context.new_page()
        for address in ("/login/", site.login_link(), "/login/spent/", "/nothing/"):
            stranger.goto(address)
            check(stranger)
        stranger.goto("/api/v1/docs")
        expect(stranger.locator(".opblock").first).to_be_visible()
        check(stranger)


def test_a_page_catches_up_after_a_dropped_socket_and_a_restarted_broker(page, site, provider):
    gates = [Gate(), Gate(), Gate(after=0.9)]
    turns = {
        "Look into it.": [
            reply(1, delegate("Part"), gate=gates[0]),
            reply(3, "list_files", gate=gates[1]),
            reply(4, text="All done. " * 200, chunks=200, seconds=3, gate=gates[2]),
        ],
        "Part": [reply(2, text="Part done.")],
    }
    provider.script = lambda request: turns[request.task][request.step]
    launch(site, page)
    page.evaluate("window.neverReloaded = true")
    gates[0].wait()
    site.kill("web")
    gates[0].open()
    expect(page.locator("#connection")).to_have_text("Reconnecting…")
    expect(page.locator(".subagent.done")).to_contain_text("2.00")
    shows_spent(page, 3)

    site.kill("broker")
    gates[1].open()
    shows_spent(page, 6)
    # Streamed text comes only through the broker, so it shows that the socket hears from the new one.
    expect(page.locator(".draft")).to_contain_text("All done.")
    gates[2].open()
    expect(page.locator("#status")).to_contain_text("Completed")
    equals_a_fresh_load(page)
    assert page.evaluate("window.neverReloaded")
