"""The study's patients and their slides."""

from collections import Counter
from collections.abc import Callable
from functools import partial

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QDialog, QTreeWidget, QTreeWidgetItem, QWidget

from core.actions import erasing, patients, removal, specimens
from core.errors import UserError
from core.importing.apply import import_found
from core.importing.entries import Options, Role
from core.importing.gather import gather
from core.importing.walk import absolute
from core.photos import read_photo
from core.study.records import SlideRecord
from core.words import count
from gui.dialogs.details import patient_options
from gui.dialogs.form import FormDialog
from gui.dialogs.slides import ask_scale, relink_slide
from gui.jobs import is_idle, wait_for
from gui.messages import ask, ask_file, ask_text, tell
from gui.session import Session
from gui.widgets import STRETCH, button, choice, column, row, select, tooltip

_KEYS = Qt.ItemDataRole.UserRole
_STRAYS = (
    "This slide holds {} of another patient. They will lose their positions, and need a new grade "
    "once they are placed on their own patient's slide."
)


class SpecimensDialog(QDialog):
    def __init__(self, parent: QWidget, session: Session) -> None:
        super().__init__(parent)
        self.setWindowTitle("Patients and slides")
        self.resize(860, 480)
        self._session, self.tree = session, QTreeWidget()
        self.tree.ensurePolished()  # so that its columns are measured with their padding
        self.tree.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.tree.setHeaderLabels(["Patient or slide", "Targets", "Scale (µm per pixel)", "File"])
        commands: dict[str, Callable[[], None]] = {
            "Add a patient…": self._add_patient,
            "Add a slide…": self._add_slide,
            "Rename…": self._rename,
            "Specimen photo…": self._set_photo,
            "Set the scale…": lambda: self._with_slide(ask_scale),
            "Change patient…": self._assign,
            "Find the file…": lambda: self._with_slide(relink_slide),
            "Remove…": self._remove,
            "Erase for good…": self._erase,
        }
        self.buttons = {text: button(text, command) for text, command in commands.items()}
        side = column(*self.buttons.values(), STRETCH, button("Close", self.accept))
        self.setLayout(row((self.tree, 1), side, margin=12, spacing=10))
        self.tree.currentItemChanged.connect(self._enable)
        session.changed.connect(self._fill)
        self._fill()

    def _chosen(self) -> tuple[int | None, SlideRecord | None]:
        item = self.tree.currentItem()
        patient, slide = item.data(0, _KEYS) if item else (None, None)
        return patient, self._session.snapshot.slides.get(slide or 0)

    def _fill(self) -> None:
        session, (was_patient, was_slide) = self._session, self._chosen()
        rows = session.view.rows.values()
        of_patient, on_slide = (
            Counter(r.target.patient for r in rows),
            Counter(r.slide.key for r in rows if r.slide),
        )
        self.tree.clear()
        for name, patient in patient_options(session, "(no patient)"):
            slides = [
                slide for slide in session.snapshot.slides.values() if slide.patient == patient
            ]
            if patient is None and not (slides or of_patient[None]):
                continue
            photo = "has a specimen photo" if patient and session.study.photo(patient) else ""
            found: dict[int | None, QTreeWidgetItem] = {
                None: QTreeWidgetItem(self.tree, [name, str(of_patient[patient]), "", photo])
            }
            for slide in slides:
                scale = (
                    " × ".join(dict.fromkeys(f"{mpp:.4g}" for mpp in slide.mpp or ())) or "not set"
                )
                file = str(slide.path) if slide.path.exists() else f"MISSING: {slide.path}"
                found[slide.key] = QTreeWidgetItem(
                    found[None], [slide.name, str(on_slide[slide.key]), scale, file]
                )
                found[slide.key].setToolTip(3, tooltip(file))
            for key, item in found.items():
                item.setData(0, _KEYS, (patient, key))
                if key == was_slide.key if was_slide else (patient, key) == (was_patient, None):
                    self.tree.setCurrentItem(item)
        for patient, name in session.snapshot.removed.patients.items():
            item = QTreeWidgetItem(self.tree, [f"{name} (removed)"])
            item.setData(0, _KEYS, (patient, None))
        self.tree.expandAll()
        for index in range(3):  # the file has the rest
            self.tree.resizeColumnToContents(index)
        self._enable()

    def _enable(self) -> None:
        patient, slide = self._chosen()
        either = patient or slide
        whole_patient = patient and not slide
        usable = [True, True, either, whole_patient, slide, slide, slide, either, whole_patient]
        if patient in self._session.snapshot.removed.patients and not slide:
            usable[1:-1] = [False] * len(usable[1:-1])
        for command_button, can in zip(self.buttons.values(), usable, strict=True):
            command_button.setEnabled(bool(can) and not self._session.study.read_only)

    def _with_slide(self, command: Callable[[QWidget, Session, SlideRecord], None]) -> None:
        if slide := self._chosen()[1]:
            command(self, self._session, slide)

    def _add_patient(self) -> None:
        name = ask_text(self, "Add a patient", "Patient id:")
        self._session.do(patients.add_patient, name)

    def _add_slide(self) -> None:
        session, path = self._session, ask_file(self, "Add a slide")
        patient = session.snapshot.patient_label(self._chosen()[0])
        options = Options(patient, roles={str(absolute(path)): Role.SLIDE})
        found = wait_for(
            self, "Opening the slide", lambda progress: gather([path], options, progress)
        )
        import_found(session.study, session.reader, found, options)
        session.refresh()

    def _rename(self) -> None:
        patient, slide = self._chosen()
        if slide:
            prompt = "Name, such as its block's, as shown while grading and in reports:"
            name = ask_text(self, "Rename", prompt, slide.name)
            self._session.do(patients.rename_slide, slide.key, name)
        elif patient:
            name = ask_text(self, "Rename", "Patient id:", self._session.snapshot.patients[patient])
            self._session.do(patients.rename_patient, patient, name)

    def _set_photo(self) -> None:
        if patient := self._chosen()[0]:
            has_photo = self._session.study.photo(patient)
            removing = has_photo and ask(
                self, "This patient has a photo.", "Replace it…", "Remove it"
            )
            photo = None if removing else read_photo(ask_file(self, "Choose a photo or sketch"))
            self._session.do(specimens.set_photo, patient, photo)

    def _assign(self) -> None:
        if slide := self._chosen()[1]:
            patient = choice(
                "Patient", patient_options(self._session, "None: any patient may use it")
            )
            select(patient, slide.patient)

            def apply() -> None:
                owner = patient.currentData()
                if strays := patients.strays(self._session.snapshot, slide.key, owner):
                    ask(self, _STRAYS.format(count(len(strays), "target")), "Change the patient")
                self._session.do(patients.assign_slide, slide.key, owner)

            FormDialog(
                self, "Change patient", f"Whose is {slide.name}?", {"Patient": patient}, apply
            ).run()

    def _remove(self) -> None:
        (patient, slide), snapshot = self._chosen(), self._session.snapshot
        if slide:
            what = (
                f"{slide.name}? Its file stays where it is. Its targets keep their grades until "
                "they are placed on another slide."
            )
        else:
            targets = count(sum(t.patient == patient for t in snapshot.targets.values()), "target")
            what = (
                f"patient {snapshot.patient_label(patient)}, with their slides and {targets}? "
                "Results that anyone has seen stay in the accuracy."
            )
        ask(self, f"Remove {what} Study > Restore brings it back.", "Remove")
        if slide:
            self._session.do(removal.remove_slide, slide.key)
        elif patient:
            self._session.do(removal.remove_patient, patient)

    def _erase(self) -> None:
        session, patient = self._session, self._chosen()[0]
        if patient is None:
            return
        ask(self, erasing.question(session.study, patient), "Erase for good")
        if not is_idle():  # a training would go on to store the patient's scores
            raise UserError("The study is still being worked on. Erase when that is done.")
        said = wait_for(
            self, "Erasing", partial(erasing.erase_patient, session.study, session.reader, patient)
        )
        session.passed_no_return.emit()
        session.refresh()
        tell(self, "\n\n".join(said))
