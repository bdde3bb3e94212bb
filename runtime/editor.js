// The editor of a live cell: CodeMirror, with no more than Python needs. Tab leaves it.
import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { python } from "@codemirror/lang-python";
import { bracketMatching, indentUnit, syntaxHighlighting } from "@codemirror/language";
import { EditorView, keymap } from "@codemirror/view";
import { classHighlighter } from "@lezer/highlight";

export function createEditor(parent, code, run) {
  const runKeys = ["Shift-Enter", "Mod-Enter"].map((key) => ({ key, run: () => (run(), true) }));
  return new EditorView({
    parent,
    doc: code,
    extensions: [
      python(),
      indentUnit.of("    "),
      history(),
      bracketMatching(),
      syntaxHighlighting(classHighlighter),
      keymap.of([...runKeys, ...defaultKeymap, ...historyKeymap]),
      EditorView.lineWrapping,
      EditorView.contentAttributes.of({ "aria-label": "Python code. Shift and Enter runs it." }),
    ],
  });
}
