// Every word of the page, in English and German. The server's messages are in English.
const WORDS = {
  otherLanguage: ["Deutsch", "English"],
  contents: ["Contents", "Inhalt"],
  paper: ["The thesis", "Die Arbeit"],
  keys: [
    "In the text:\nJ, K: next, previous paragraph\nE: add to chat\nTab: next citation\nEsc: to the panels",
    "Im Text:\nJ, K: nächster, voriger Absatz\nE: in den Chat\nTab: nächster Beleg\nEsc: zur Seitenleiste",
  ],
  words: ["{} words", "{} Wörter"],
  wordsOf: ["{} of {} words", "{} von {} Wörtern"],
  empty: [
    "No chapters yet. Start a new thesis, or save markdown in chapters/.",
    "Noch keine Kapitel. Beginnen Sie eine neue Arbeit, oder speichern Sie Markdown in chapters/.",
  ],
  offline: ["The server does not answer.", "Der Server antwortet nicht."],

  faults: ["Faults", "Fehler"],
  noFaults: ["No faults. A build would pass.", "Keine Fehler. Ein Build würde gelingen."],
  error: ["Error", "Fehler"],
  warning: ["Warning", "Warnung"],

  sources: ["Sources", "Quellen"],
  identifier: ["DOI, ISBN, arXiv ID or link", "DOI, ISBN, arXiv-ID oder Link"],
  add: ["Add", "Hinzufügen"],
  drop: ["Drop PDFs here, or choose some", "PDFs hier ablegen oder auswählen"],
  added: ["Added as {}.", "Hinzugefügt als {}."],
  known: ["Known already as {}.", "Schon bekannt als {}."],
  search: ["Search the sources", "Quellen durchsuchen"],
  verify: ["Verify", "Prüfen"],
  noSources: ["No source found.", "Keine Quelle gefunden."],
  moreSources: ["There may be more: search for them.", "Es gibt vielleicht mehr: Suchen Sie danach."],
  cited: ["cited {}×", "{}× zitiert"],
  uncited: ["not cited", "nicht zitiert"],
  copy: ["Copy {}", "{} kopieren"],
  copied: ["Copied {}.", "{} kopiert."],
  open: ["Full text", "Volltext"],
  noText: ["The project has no full text of this source.", "Das Projekt hat keinen Volltext dieser Quelle."],
  page: ["Page {}", "Seite {}"],
  nearest: ["Nearest passage by its words, not checked", "Ähnlichste Stelle nach Wortlaut, ungeprüft"],
  confirmed: ["Confirmed", "Bestätigt"],
  doubtful: ["Doubtful", "Zweifelhaft"],
  unchecked: ["Not checked", "Ungeprüft"],
  failed: ["Failed", "Fehlgeschlagen"],

  chat: ["Chat", "Chat"],
  chatHelp: [
    "Select text in the thesis and choose “Add to chat”. Nothing is written until you approve it.",
    "Markieren Sie Text in der Arbeit und wählen Sie „In den Chat“. Geschrieben wird erst, was Sie übernehmen.",
  ],
  addToChat: ["Add to chat", "In den Chat"],
  instruction: ["What should change?", "Was soll sich ändern?"],
  ask: ["Ask the model", "Modell fragen"],
  byHand: ["Show my change", "Meine Änderung zeigen"],
  ownChange: ["Your change", "Ihre Änderung"],
  noModel: [
    "No model is set, so edit the text above by hand.",
    "Es ist kein Modell eingestellt. Ändern Sie den Text oben von Hand.",
  ],
  related: ["Related passages", "Verwandte Stellen"],
  approve: ["Approve", "Übernehmen"],
  reject: ["Reject", "Verwerfen"],
  approved: ["Written as version {}.", "Geschrieben als Version {}."],
  decideFirst: ["First approve or reject the open change.", "Übernehmen oder verwerfen Sie erst die offene Änderung."],
  rejected: ["Rejected.", "Verworfen."],
  unchanged: ["Nothing differs.", "Nichts unterscheidet sich."],

  versions: ["Versions", "Versionen"],
  versionName: ["A name for this state", "Ein Name für diesen Stand"],
  save: ["Save", "Speichern"],
  noVersions: ["No versions yet.", "Noch keine Versionen."],
  changes: ["Its changes", "Ihre Änderungen"],
  compare: ["Compare with now", "Mit jetzt vergleichen"],
  undo: ["Go back to before it", "Zum Stand davor"],
  restore: ["Go back to it", "Zu diesem Stand"],
  rolledBack: ["Done. What it replaced is kept in version {}.", "Erledigt. Der ersetzte Stand liegt in Version {}."],
  line: ["Line {}", "Zeile {}"],

  export: ["Export", "Export"],
  asDraft: ["Even with errors, which are then highlighted", "Auch mit Fehlern, die dann hervorgehoben sind"],
  download: ["Download {}", "{} herunterladen"],

  thesis: ["New thesis", "Neue Arbeit"],
  topic: ["Topic", "Thema"],
  question: ["Research question (proposed if empty)", "Forschungsfrage (leer: wird vorgeschlagen)"],
  field: ["Field", "Fach"],
  type: ["Type", "Art"],
  length: ["Length in words", "Umfang in Wörtern"],
  lang: ["Language", "Sprache"],
  style: ["Citation style", "Zitierstil"],
  budget: ["Token budget", "Token-Budget"],
  model: ["Model", "Modell"],
  outline: ["Outline (proposed if empty)", "Gliederung (leer: wird vorgeschlagen)"],
  ownPdfs: ["Your own PDFs", "Eigene PDFs"],
  declare: ["Add an appendix on the use of models", "Anhang zum Einsatz von Modellen anfügen"],
  generate: ["Generate", "Erstellen"],
  generateHelp: ["Chapters that have text stay as they are.", "Kapitel mit Text bleiben, wie sie sind."],

  queued: ["Waiting", "Wartet"],
  running: ["Running", "Läuft"],
  done: ["Done", "Fertig"],
  cancelled: ["Cancelled", "Abgebrochen"],
  cancel: ["Cancel", "Abbrechen"],
  resume: ["Resume", "Fortsetzen"],
  tokens: ["{} tokens", "{} Token"],
  "step-outline": ["Outline", "Gliederung"],
  "step-research": ["Research", "Recherche"],
  "step-draft": ["Draft", "Entwurf"],
  "step-fill-missing": ["Evidence", "Belege"],
  "step-polish": ["Polish", "Feinschliff"],
  "step-declare": ["Appendix", "Anhang"],
  "step-check": ["Check", "Prüfung"],
  "step-build": ["Build", "Satz"],
};

const isGerman = (localStorage.getItem("language") ?? navigator.language).startsWith("de");
export const language = isGerman ? "de" : "en";

export function word(name, ...values) {
  return WORDS[name][Number(isGerman)].replace(/\{\}/g, () => values.shift().toLocaleString(language));
}

export function translatePage() {
  const each = (name, act) =>
    document.querySelectorAll(`[data-${name}]`).forEach((node) => act(node, word(node.dataset[name])));
  document.documentElement.lang = language;
  each("word", (node, text) => (node.textContent = text));
  each("title", (node, text) => (node.title = text));
  each("label", (node, text) => (node.placeholder = node.ariaLabel = text));
}

export function switchLanguage() {
  localStorage.setItem("language", isGerman ? "en" : "de");
  location.reload();
}
