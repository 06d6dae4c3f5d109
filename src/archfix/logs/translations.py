"""Puts the commonest messages of other locales into English, so that one signature serves all."""

import re
from functools import cache, partial

# {0} and {1} are quoted names, and {2} is a bare word. A longer wording stands before its prefix.
_WORDINGS = {
    "undefined reference to '{0}'": (
        "对{0}未定义的引用", "{0} に対する定義されていない参照です", "référence indéfinie vers {0}",
        "referencia a {0} sin definir", "referência não definida para {0}",
        "referência indefinida para {0}", "riferimento non definito a {0}",
        "Nicht definierter Verweis auf {0}", "неопределённая ссылка на {0}",
    ),
    "multiple definition of '{0}'": (
        "{0}被多次定义", "{0} が重複して定義されています", "définitions multiples de {0}",
        "definiciones múltiples de {0}", "múltiplas definições de {0}",
        "definizione multipla di {0}", "повторное определение {0}",
    ),
    "cannot find -l{2}": (
        "找不到 -l{2}", "-l{2} が見つかりません", "ne peut pas trouver -l{2}",
        "ne peut trouver -l{2}",
        "no se puede encontrar -l{2}", "não foi possível localizar -l{2}",
        "impossibile trovare -l{2}", "-l{2} kann nicht gefunden werden", "невозможно найти -l{2}",
    ),
    "unresolved external symbol": ("无法解析的外部符号", "無法解析的外部符號"),
    "'{0}' was not declared in this scope": (
        "{0}在此作用域中尚未声明", "{0} 在此作用欄位中尚未宣告", "{0} no se declaró en este ámbito",
        "{0} wurde in diesem Gültigkeitsbereich nicht definiert",
        "{0} n'a pas été déclaré dans cette portée", "нет декларации {0} в этой области видимости",
    ),
    "'{0}' does not name a type": (
        "{0}不是一个类型名", "{0} 沒有命名一個類型", "{0} bezeichnet keinen Typ",
        "{0} ne nomme pas un type", "{0} no nombra a un tipo", "{0} не является именем типа",
    ),
    "'{0}' is not a member of '{1}'": (
        "{0}不是{1}的成员", "{0} 不是 {1} 的成員", "{0} ist kein Element von {1}",
        "{0} n'est pas un membre de {1}", "{0} no es un miembro de {1}",
        "{0} не является элементом {1}",
    ),
    "'{0}' has no member named '{1}'": (
        "{0} hat kein Element namens {1}", "{0} n'a pas de membre nommé {1}",
        "{0} не содержит элемента с именем {1}",  # noqa: RUF001
    ),
    "No such file or directory": (
        "没有那个文件或目录", "沒有此一檔案或目錄", "そのようなファイルやディレクトリはありません",
        "그런 파일이나 디렉터리가 없습니다", "Datei oder Verzeichnis nicht gefunden",
        "Aucun fichier ou dossier de ce type", "No existe el fichero o el directorio",
        "No existe el archivo o el directorio", "Arquivo ou diretório inexistente",
        "File o directory non esistente", "Нет такого файла или каталога",
    ),
    "cannot open shared object file": (
        "无法打开共享对象文件", "無法開啟共用物件", "共有オブジェクトファイルを開けません",
        "동적 오브젝트 파일을 열 수 없습니다", "Kann die Shared-Object-Datei nicht öffnen",
        "Ne peut ouvrir le fichier d'objet partagé", "impossibile aprire il file oggetto condiviso",
        "no se puede abrir el fichero del objeto compartido",
        "não é possível abrir arquivo compartilhado",
        "невозможно открыть разделяемый объектный файл",
    ),
    "command not found": (
        "未找到命令", "指令找不到", "コマンドが見つかりません", "명령어를 찾을 수 없음",
        "Kommando nicht gefunden", "commande introuvable", "orden no encontrada",
        "comando não encontrado", "comando non trovato", "команда не найдена",
    ),
    "fatal error: ": (
        "致命错误:", "嚴重錯誤:", "致命的エラー:", "schwerwiegender Fehler:", "erreur fatale:",
        "error fatal:", "фатальная ошибка:",
    ),
    ": error: ": (": 错误:", ": 錯誤:", ": エラー:", ": Fehler:", ": erreur:", ": ошибка:"),
}  # fmt: skip
_OPEN, _CLOSE = "['`\"«»“„「]", "['\"«»”“」]"
_NAME = "[^'`\"«»“”„「」]{1,400}?"
# MSVC's codes and the order of its quoted names are the same in every language.
_BY_CODE = {
    "C2039": "'{0}': is not a member of '{1}'",
    "C2065": "'{0}': undeclared identifier",
    "C3861": "'{0}': identifier not found",
}
_CODED = re.compile(rf"(?<=error )({'|'.join(_BY_CODE)}) ?: ({_OPEN}.*)")
_QUOTED = re.compile(rf"{_OPEN}({_NAME}){_CLOSE}")
_HOLE = re.compile(r"\{(\d)\}")
# Lines are picked before their typographic quotes and their colons are made plain.
_TABLE = [
    (max(re.split(r"\{\d\}|'|: ", wording), key=len).strip(), wording, english)
    for english, wordings in _WORDINGS.items()
    for wording in wordings
]
_IN_ASCII = [entry for entry in _TABLE if entry[1].isascii()]
MARKS = {mark.lower() for mark, _, _ in _TABLE}
"""Lower-case texts, one of which is in every line that has a wording of the table."""


def in_english(line: str) -> str:
    for mark, wording, english in _IN_ASCII if line.isascii() else _TABLE:
        if mark in line:
            line = _pattern(wording).sub(partial(_filled, english), line)
    if "error C" in line and not line.isascii():
        line = _CODED.sub(_by_code, line)
    return line


def _filled(english: str, match: re.Match[str]) -> str:
    blank = " " if match.string.endswith(":", 0, match.start()) else ""
    return blank + _HOLE.sub(lambda hole: match[f"name{hole[1]}"], english)


@cache
def _pattern(wording: str) -> re.Pattern[str]:
    holes = {n: f"{_OPEN} ?(?P<name{n}>{_NAME}) ?{_CLOSE}" for n in "01"}
    holes["2"] = r"(?P<name2>[A-Za-z0-9_.+-]{1,100})"
    parts = _HOLE.split(wording)
    pattern = "".join(holes[p] if i % 2 else re.escape(p) for i, p in enumerate(parts))
    # Chinese puts no blank after a colon.
    return re.compile(pattern.replace(":\\ ", ": ?") + (" ?" if wording.endswith(":") else ""))


def _by_code(match: re.Match[str]) -> str:
    english, names = _BY_CODE[match[1]], _QUOTED.findall(match[2])
    if len(names) < english.count("{") or english.rpartition("': ")[2][:10] in match[2]:
        return match[0]
    return f"{match[1]}: {english.format(*names)}"
