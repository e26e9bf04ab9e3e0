// Starts `nnmc lsp` when a model is opened. All else is the server's, or declared in package.json.
const { workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

exports.activate = () => {
  const command = workspace.getConfiguration("nnm").get("compiler");
  const documentSelector = ["file", "untitled"].map((scheme) => ({ language: "nnm", scheme }));
  const synchronize = { fileEvents: workspace.createFileSystemWatcher("**/*.{nnm,mod,swc}") };
  client = new LanguageClient("nnm", "NNM", { command, args: ["lsp"] }, { documentSelector, synchronize });
  return client.start();
};

exports.deactivate = () => (client?.isRunning() ? client.stop() : undefined);
