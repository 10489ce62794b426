// Starts `thesis-cite lsp`, and runs `build` and `serve` as tasks. No command goes through a shell.
"use strict";

const os = require("node:os");
const path = require("node:path");
const vscode = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

const NAME = "thesis-cite";
const DOCUMENTS = [
  { scheme: "file", language: "markdown" },
  { scheme: "untitled", language: "markdown" },
  { scheme: "file", pattern: "**/*.{qmd,Rmd,rmd,yaml,yml,json,bib,bibtex,biblatex,ris,csl}" },
];

let client;
let log;
// Each start and stop waits for the one before it.
let turn = Promise.resolve();

function settings(uri) {
  return vscode.workspace.getConfiguration(NAME, uri);
}

function program() {
  const name = (settings().get("path") || NAME).replace(/^~(?=[/\\])/, () => os.homedir());
  const folder = vscode.workspace.workspaceFolders?.[0]?.uri.fsPath;
  return folder && path.basename(name) !== name ? path.resolve(folder, name) : name;
}

async function start() {
  if (!vscode.workspace.isTrusted || !settings().get("enable")) return;
  const server = { command: program(), args: ["lsp"] };
  const starting = new LanguageClient(NAME, NAME, server, {
    documentSelector: DOCUMENTS,
    outputChannel: log,
  });
  try {
    await starting.start();
    client = starting;
  } catch {
    explainFailure(server.command);
  }
}

async function explainFailure(command) {
  const message = `${command} did not start. Install thesis-cite, or name it in ${NAME}.path.`;
  if (await vscode.window.showErrorMessage(message, "Open Settings")) {
    await vscode.commands.executeCommand("workbench.action.openSettings", `${NAME}.path`);
  }
}

async function stop() {
  const stopping = client;
  client = undefined;
  // A server that has crashed cannot be asked to stop.
  await stopping?.dispose().catch(() => {});
}

function restart() {
  turn = turn.then(stop).then(start);
  return turn;
}

/** Returns the project or the single file that a document belongs to, else the open folder. */
async function locate(uri) {
  await turn;
  const request = { command: `${NAME}.locate`, arguments: [uri?.toString()] };
  const isAsked = uri && client?.isRunning();
  const found = isAsked && (await client.sendRequest("workspace/executeCommand", request));
  const folders = vscode.workspace.workspaceFolders;
  return found || ((uri && vscode.workspace.getWorkspaceFolder(uri)) || folders?.[0])?.uri.fsPath;
}

async function run(command, uri = vscode.window.activeTextEditor?.document.uri) {
  if (!vscode.workspace.isTrusted) return;
  const target = await locate(uri);
  if (!target) {
    vscode.window.showErrorMessage("Open a chapter or the project's folder first.");
    return;
  }
  const options = command === "build" ? [`--to=${settings(uri).get("formats").join(",")}`] : [];
  const isFile = uri?.fsPath === target;
  const execution = new vscode.ProcessExecution(program(), [command, ...options, target], {
    cwd: isFile ? path.dirname(target) : target,
  });
  const folder = vscode.workspace.getWorkspaceFolder(vscode.Uri.file(target));
  const scope = folder ?? vscode.TaskScope.Workspace;
  const title = `${command} ${path.basename(target)}`;
  const task = new vscode.Task({ type: NAME, command, target }, scope, title, NAME, execution, []);
  task.presentationOptions = { clear: true, panel: vscode.TaskPanelKind.Dedicated };
  await vscode.tasks.executeTask(task);
}

function activate(context) {
  log = vscode.window.createOutputChannel(NAME, { log: true });
  context.subscriptions.push(
    log,
    vscode.commands.registerCommand(`${NAME}.build`, (uri) => run("build", uri)),
    vscode.commands.registerCommand(`${NAME}.preview`, (uri) => run("serve", uri)),
    vscode.commands.registerCommand(`${NAME}.restart`, restart),
    vscode.workspace.onDidGrantWorkspaceTrust(restart),
    vscode.workspace.onDidChangeConfiguration((change) => {
      if (["path", "enable"].some((key) => change.affectsConfiguration(`${NAME}.${key}`))) restart();
    }),
  );
  return restart();
}

function deactivate() {
  return turn.then(stop);
}

module.exports = { activate, deactivate };
