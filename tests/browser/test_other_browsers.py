"""A short walk through the site in Firefox or WebKit. It runs only where ONRECORD_OTHER_BROWSER names one.

Both ask other hosts for things of their own, so run it where there is only loopback, as .ci/run does.
"""

import os
import shutil

import pytest

ENGINE = os.environ.get("ONRECORD_OTHER_BROWSER")
pytestmark = pytest.mark.skipif(not ENGINE, reason="set ONRECORD_OTHER_BROWSER to firefox or webkit")


@pytest.fixture(scope="module")
def driver():
    from selenium import webdriver

    if ENGINE == "firefox":
        options = webdriver.FirefoxOptions()
        options.add_argument("-headless")
        options.binary_location = shutil.which("firefox-esr") or shutil.which("firefox")
        started = webdriver.Firefox(options, webdriver.FirefoxService(shutil.which("geckodriver")))
    else:  # it has no headless mode, and so needs xvfb-run
        service = webdriver.WebKitGTKService(shutil.which("WebKitWebDriver"))
        started = webdriver.WebKitGTK(webdriver.WebKitGTKOptions(), service)
    with started:
        started.set_window_size(1280, 900)
        yield started


def shown(driver, selector, words=""):
    """Waits for a visible element that holds the words, and gives it."""
    from selenium.common import StaleElementReferenceException
    from selenium.webdriver.support.wait import WebDriverWait

    def find(driver):
        nodes = driver.find_elements("css selector", selector)
        return next((node for node in nodes if node.is_displayed() and words in node.text), None)

    return WebDriverWait(driver, 60, 0.1, [StaleElementReferenceException]).until(find, f"{selector} {words}")


def test_a_quotation_opens_in_its_conversation(driver, project, host):
    driver.get(f"{host}/site/index.html")
    driver.execute_script("arguments[0].click()", shown(driver, ".or-words", "the tail end"))
    assert shown(driver, ".or-panel mark.current").text == "the tail end"


@pytest.mark.parametrize("disk", [False, True], ids=["served", "from disk"])
def test_a_reply_is_formatted_with_maths_and_the_exact_text_is_one_click_away(driver, project, host, disk):
    driver.get(f"{project.root.as_uri() if disk else host}/site/records/chat/{project.ids['MARKDOWN']}.html")
    shown(driver, ".or-views button", "Formatted").click()
    shown(driver, ".or-formatted td", "pear")
    assert len(driver.find_elements("css selector", ".or-formatted math")) == 2
    shown(driver, ".or-views button", "Plain text").click()
    shown(driver, ".or-text", "| pear | 3 |")


@pytest.mark.parametrize("folder", ["site", "packed"])
def test_a_search_is_still_there_after_open_and_back(driver, project, host, folder):
    driver.get(f"{host}/{folder}/records/poker/browse.html")
    shown(driver, "#summary", "16 trials")
    shown(driver, "#query").send_keys('"round 3 simple"\n')
    shown(driver, "#summary", "4 trials of 16")
    shown(driver, "#open").click()
    shown(driver, ".pager span", "1 of 4")
    driver.back()
    shown(driver, "#summary", "4 trials of 16")
    shown(driver, "#place", "1 of 4")
    assert shown(driver, "#query").get_property("value") == '"round 3 simple"'


def test_a_row_s_checkbox_takes_a_click_beside_the_scrollbar(driver, project, host):
    from selenium.webdriver import ActionChains

    driver.get(f"{host}/site/records/poker/browse.html")
    shown(driver, "#results bdi.or-said")
    box = shown(driver, "#results input")
    ActionChains(driver).move_to_element(box).pause(0.5).click().perform()
    shown(driver, "#picked", "Tick one more")
