; The Windows installer, for one user and without an administrator's rights.
; build_installer.py defines VERSION, OUT, ICON, PICTURE, SIZE_KB, and the lists INSTALL and REMOVE.

Unicode true
; Wine may have no 32-bit half. NSIS for Windows has no 64-bit stubs, and needs none.
!if /FileExists "${NSISDIR}/Stubs/zlib-amd64-unicode"
  Target amd64-unicode
!endif
ManifestDPIAware true
RequestExecutionLevel user

!include LogicLib.nsh
!include MUI2.nsh
!include WinVer.nsh

!define NAME "Raman Review"
!define PROGRAM "$INSTDIR\${NAME}.exe"
!define UNINSTALLER "Uninstall.exe"
!define APP_KEY "Software\Microsoft\Windows\CurrentVersion\Uninstall\RamanReview"
!define STUDY_TYPE "RamanReview.Study"
!define CLASSES "Software\Classes"
!define WINDOWS_10_1809 17763

Name "${NAME}"
OutFile "${OUT}"
BrandingText "${NAME} ${VERSION}"
InstallDir "$LOCALAPPDATA\Programs\${NAME}"
InstallDirRegKey HKCU "${APP_KEY}" InstallLocation
AllowSkipFiles off

VIProductVersion "${VERSION}.0"
VIAddVersionKey ProductName "${NAME}"
VIAddVersionKey FileDescription "${NAME} Setup"
VIAddVersionKey FileVersion "${VERSION}"
VIAddVersionKey LegalCopyright "GNU General Public License, version 3"

!define MUI_ICON "${ICON}"
!define MUI_UNICON "${ICON}"
!define MUI_WELCOMEFINISHPAGE_BITMAP "${PICTURE}"
!define MUI_WELCOMEPAGE_TITLE "Install ${NAME} ${VERSION}"
!define MUI_WELCOMEPAGE_TEXT "${NAME} shows Raman spectra beside H&&E slides. It is for research \
  only, not for diagnosis.$\n$\nIt is installed for you alone, so you need no administrator. It \
  replaces an earlier version, and your studies stay as they are."
!insertmacro MUI_PAGE_WELCOME
!insertmacro MUI_PAGE_INSTFILES
!define MUI_FINISHPAGE_TITLE "${NAME} is installed"
!define MUI_FINISHPAGE_TEXT "You will find it in the Start menu. To open a study, double-click it."
!define MUI_FINISHPAGE_RUN "${PROGRAM}"
!define MUI_FINISHPAGE_RUN_TEXT "Open ${NAME} now"
!insertmacro MUI_PAGE_FINISH
!define MUI_UNCONFIRMPAGE_TEXT_TOP "This removes the program. Your studies, the demo and your \
  preferences stay where they are."
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE English

; Windows lets nobody write to a program while it runs.
!macro WaitUntilClosed FILE
  ${DoWhile} ${FileExists} "${FILE}"
    ClearErrors
    FileOpen $0 "${FILE}" a
    ${IfNot} ${Errors}
      FileClose $0
      ${Break}
    ${EndIf}
    ${If} ${Cmd} `MessageBox MB_RETRYCANCEL|MB_ICONEXCLAMATION \
      "${NAME} is open. Close it, and then click Retry." /SD IDCANCEL IDCANCEL`
      SetErrorLevel 2
      Quit
    ${EndIf}
  ${Loop}
!macroend

!macro WaitForPrograms FOLDER
  !insertmacro WaitUntilClosed "${FOLDER}\${NAME}.exe"
  !insertmacro WaitUntilClosed "${FOLDER}\raman-review.exe"
!macroend

!macro RefreshExplorer
  System::Call "shell32::SHChangeNotify(i 0x08000000, i 0, p 0, p 0)" ; SHCNE_ASSOCCHANGED
!macroend

; The installer would overwrite these files of another program, and the uninstaller delete them.
Function RefuseAnotherProgramsFolder
  ReadRegStr $0 HKCU "${APP_KEY}" InstallLocation
  ${If} $0 == $INSTDIR
  ${OrIf} ${FileExists} "${PROGRAM}"
    Return
  ${EndIf}
  ${If} ${FileExists} "$INSTDIR\${UNINSTALLER}"
  ${OrIf} ${FileExists} "$INSTDIR\LICENSE"
  ${OrIf} ${FileExists} "$INSTDIR\_internal\base_library.zip"
    MessageBox MB_ICONSTOP "$INSTDIR holds another program's files. ${NAME} needs a folder of its \
      own." /SD IDOK
    Abort
  ${EndIf}
FunctionEnd

Function .onInit
  ${IfNot} ${AtLeastBuild} ${WINDOWS_10_1809}
    MessageBox MB_ICONSTOP "${NAME} needs Windows 10 (version 1809 or later) or Windows 11." /SD IDOK
    Abort
  ${EndIf}
  Call RefuseAnotherProgramsFolder
FunctionEnd

; Only an earlier version's own uninstaller knows which files are that version's.
Function RemoveEarlierVersion
  ReadRegStr $1 HKCU "${APP_KEY}" InstallLocation
  ${If} $1 != ""
  ${AndIf} ${FileExists} "$1\${UNINSTALLER}"
    !insertmacro WaitForPrograms $1
    DetailPrint "Removing the earlier version"
    ClearErrors
    ExecWait '"$1\${UNINSTALLER}" /S _?=$1' $0 ; with _?= it runs in place, so it can be waited for
    ${If} ${Errors}
    ${OrIf} $0 != 0
      MessageBox MB_ICONSTOP "The earlier version could not be removed. Restart the computer, and \
        then run this installer again." /SD IDOK
      Abort
    ${EndIf}
    Delete "$1\${UNINSTALLER}"
    RMDir $1
  ${EndIf}
FunctionEnd

Section
  Call RemoveEarlierVersion

  ; These come first, so that an installation that was cut short can be removed too.
  SetOutPath $INSTDIR
  WriteUninstaller "$INSTDIR\${UNINSTALLER}"
  WriteRegStr HKCU "${APP_KEY}" DisplayName "${NAME}"
  WriteRegStr HKCU "${APP_KEY}" DisplayVersion "${VERSION}"
  WriteRegStr HKCU "${APP_KEY}" DisplayIcon "${PROGRAM}"
  WriteRegStr HKCU "${APP_KEY}" InstallLocation $INSTDIR
  WriteRegStr HKCU "${APP_KEY}" UninstallString '"$INSTDIR\${UNINSTALLER}"'
  WriteRegStr HKCU "${APP_KEY}" QuietUninstallString '"$INSTDIR\${UNINSTALLER}" /S'
  WriteRegDWORD HKCU "${APP_KEY}" EstimatedSize ${SIZE_KB}
  WriteRegDWORD HKCU "${APP_KEY}" NoModify 1
  WriteRegDWORD HKCU "${APP_KEY}" NoRepair 1

  !include /CHARSET=UTF8 "${INSTALL}"

  SetOutPath $DOCUMENTS ; where the program starts, and so where it first offers to save
  CreateShortcut "$SMPROGRAMS\${NAME}.lnk" "${PROGRAM}"
  ; If another program had .study files, the uninstaller gives them back to it.
  ReadRegStr $0 HKCU "${CLASSES}\.study" ""
  ${If} $0 != "${STUDY_TYPE}"
    WriteRegStr HKCU "${APP_KEY}" EarlierStudyType $0
  ${EndIf}
  WriteRegStr HKCU "${CLASSES}\.study" "" "${STUDY_TYPE}"
  WriteRegStr HKCU "${CLASSES}\${STUDY_TYPE}" "" "${NAME} study"
  WriteRegStr HKCU "${CLASSES}\${STUDY_TYPE}\DefaultIcon" "" "${PROGRAM},0"
  WriteRegStr HKCU "${CLASSES}\${STUDY_TYPE}\shell\open\command" "" '"${PROGRAM}" "%1"'
  !insertmacro RefreshExplorer
SectionEnd

Section Uninstall
  !insertmacro WaitForPrograms $INSTDIR

  ; Each file goes by name, and a folder only if it is empty, so a study that was saved here stays.
  SetOutPath $TEMP
  !include /CHARSET=UTF8 "${REMOVE}"
  Delete "$INSTDIR\${UNINSTALLER}"
  RMDir $INSTDIR

  Delete "$SMPROGRAMS\${NAME}.lnk"
  ReadRegStr $0 HKCU "${CLASSES}\.study" ""
  ${If} $0 == "${STUDY_TYPE}"
    ReadRegStr $0 HKCU "${APP_KEY}" EarlierStudyType
    ${If} $0 != ""
      WriteRegStr HKCU "${CLASSES}\.study" "" $0
    ${Else}
      DeleteRegValue HKCU "${CLASSES}\.study" ""
      DeleteRegKey /ifempty HKCU "${CLASSES}\.study"
    ${EndIf}
  ${EndIf}
  DeleteRegKey HKCU "${CLASSES}\${STUDY_TYPE}"
  DeleteRegKey HKCU "${APP_KEY}"
  !insertmacro RefreshExplorer
SectionEnd
