"""What holds across the pages."""

from core.report import colors


def review_everything(user, path):
    user.open(path)
    user.press("Ctrl+2")
    user.page.list_all()


def test_the_number_keys_follow_the_tabs(user, trained_path):
    user.open(trained_path)
    keys = [one.shortcut().toString() for one in user.window.view.page_commands]
    assert list(filter(None, keys)) == [f"Ctrl+{number}" for number in range(1, 6)]


def test_the_selected_row_keeps_the_color_of_its_probability(user, trained_path):
    review_everything(user, trained_path)
    worklist = user.page.list
    cell = worklist.visualRect(worklist.currentIndex().siblingAtColumn(3))
    image = worklist.viewport().grab(cell).toImage()
    across = {image.pixelColor(x, image.height() // 2).name() for x in range(image.width())}
    assert colors.BIN_FILL[user.page.current.bin] in across
