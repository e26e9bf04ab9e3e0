// The language server's life, its open documents, and its answers in the protocol's terms.
#include <fmt/format.h>

#include <boost/json/parse.hpp>
#include <iostream>
#include <set>

#include "compiler/syntax/format.h"
#include "compiler/tools/lsp/analysis.h"
#include "compiler/tools/lsp/protocol.h"
#include "compiler/tools/tools.h"

namespace nnm::cli::lsp {

namespace json = boost::json;

namespace {

/// As many as `nnmc check` shows.
constexpr size_t most_diagnostics = 50;

struct Refusal {
  enum Code {
    ParseError = -32700,
    InvalidRequest = -32600,
    MethodNotFound = -32601,
    InvalidParams = -32602,
    NotInitialized = -32002,
    RequestFailed = -32803,
  };
  Code code;
  std::string message;
};

/// The protocol's CompletionItemKind and SymbolKind.
struct Kinds {
  int completion, symbol;
};

Kinds kinds_of(std::string_view keyword) {
  static const std::map<std::string_view, Kinds> kinds{
      {"fn", {3, 12}},        {"proc", {3, 12}},   {"neuron", {7, 5}},  {"synapse", {7, 5}},
      {"plasticity", {7, 5}}, {"channel", {7, 5}}, {"param", {21, 14}}, {"population", {22, 19}},
      {"connect", {22, 19}},  {"member", {5, 8}},  {"keyword", {14}},   {"unit", {11}}};
  return kinds.contains(keyword) ? kinds.at(keyword) : Kinds{6, 13};
}

json::object markdown(const std::string& text) { return {{"kind", "markdown"}, {"value", text}}; }

std::string text_at(const json::value& value, std::string_view pointer) {
  return std::string(value.at_pointer(pointer).as_string());
}

json::array symbols_of(const Sources& sources, const Outline& outline) {
  json::array symbols;
  for (const Declaration& each : outline) {
    if (each.name.text.empty() || each.keyword == "argument" || each.keyword == "for") continue;
    symbols.push_back({{"name", each.name.text},
                       {"detail", each.keyword},
                       {"kind", kinds_of(each.keyword).symbol},
                       {"range", range_of(sources, each.extent)},
                       {"selectionRange", range_of(sources, each.name.span)},
                       {"children", symbols_of(sources, each.members)}});
  }
  return symbols;
}

std::string hover_text(const ast::Name& name, const Meaning& meaning) {
  const Declaration* declared = meaning.declaration;
  const std::string& heading = declared != nullptr ? declared->signature : meaning.builtin;
  if (heading.empty() && meaning.units.empty()) return {};
  std::string text = fmt::format("```nnm\n{}\n```", heading.empty() ? name.text : heading);
  std::vector<std::string> units;
  for (const std::string& unit : meaning.units) units.push_back(unit.empty() ? "none" : code_span(unit));
  if (!units.empty()) text += fmt::format("\n\nUnit: {}", fmt::join(units, " or "));
  if (const std::string doc = declared != nullptr ? describe(*declared) : ""; !doc.empty()) text += "\n\n" + doc;
  return text;
}

/// For an error in another file: the use that led to it, or else its name in an `import`, or else the start.
Span cause_of(const Diagnostic& error, const std::string& file, std::string_view text) {
  for (const Diagnostic::Note& note : error.notes)
    if (note.span.file == 0) return note.span;
  const size_t named = text.find(file + '"');
  if (named == std::string_view::npos) return {};
  return {0, static_cast<uint32_t>(named), static_cast<uint32_t>(named + file.size())};
}

class Server {
 public:
  ExitStatus serve() {
    std::ios::sync_with_stdio(false);
    while (const std::optional<std::string> text = read_message(std::cin)) {
      if (!take(*text)) break;
      // Edits that arrive during a check are then checked together.
      for (auto& [uri, document] : documents_)
        if (document.is_stale && state_ == State::Running && std::cin.rdbuf()->in_avail() <= 0) check(uri, document);
    }
    return state_ == State::ShutDown ? success : model_error;
  }

 private:
  enum class State : uint8_t { New, Running, ShutDown };
  struct Document {
    std::string text;
    json::value version;
    std::set<std::string> imports;
    bool is_stale = true;
  };

  /// Gives whether to go on.
  bool take(const std::string& text) {
    json::error_code fault;
    const json::value message = json::parse(text, fault);
    const json::object* fields = message.if_object();
    const json::value* id = fields != nullptr ? fields->if_contains("id") : nullptr;
    const auto refuse = [&](const Refusal& refusal) {
      if (fields != nullptr && id == nullptr)
        write_message({{"method", "window/logMessage"}, {"params", {{"type", 1}, {"message", refusal.message}}}});
      else
        write_message({{"id", id != nullptr ? *id : nullptr},
                       {"error", {{"code", static_cast<int>(refusal.code)}, {"message", refusal.message}}}});
    };
    try {
      if (fault) throw Refusal{Refusal::ParseError, fault.message()};
      if (fields == nullptr || !fields->contains("method")) throw Refusal{Refusal::InvalidRequest, "it has no method"};
      const std::string method = text_at(message, "/method");
      if (method == "exit") return false;
      const json::value params = fields->contains("params") ? fields->at("params") : nullptr;
      if (id != nullptr)
        write_message({{"id", *id}, {"result", answer(method, params)}});
      else if (state_ == State::Running)
        notice(method, params);
    } catch (const Refusal& refusal) {
      refuse(refusal);
    } catch (const boost::exception&) {
      refuse({Refusal::InvalidParams, "a field of the message is missing or has the wrong type"});
    } catch (...) {
      refuse({Refusal::RequestFailed, current_error().diagnostics.front().message});
    }
    return true;
  }

  json::value answer(const std::string& method, const json::value& params) {
    if (state_ == State::New && method != "initialize")
      throw Refusal{Refusal::NotInitialized, "initialize comes first"};
    if (state_ == State::ShutDown) throw Refusal{Refusal::InvalidRequest, "the server has shut down"};
    if (method == "initialize") return initialize();
    if (method == "shutdown") {
      state_ = State::ShutDown;
      return nullptr;
    }
    if (method == "textDocument/hover") return hover(params);
    if (method == "textDocument/definition") return definition(params);
    if (method == "textDocument/completion") return completion(params);
    if (method == "textDocument/formatting") return formatting(buffer_in(params));
    if (method == "textDocument/documentSymbol") {
      Analysis analysis(buffer_in(params));
      return symbols_of(analysis.sources(), analysis.outline_of(0));
    }
    throw Refusal{Refusal::MethodNotFound, fmt::format("there is no method `{}`", method)};
  }

  json::value initialize() {
    state_ = State::Running;
    constexpr int whole_text = 1;
    const json::object capabilities{{"textDocumentSync", {{"openClose", true}, {"change", whole_text}, {"save", true}}},
                                    {"hoverProvider", true},
                                    {"definitionProvider", true},
                                    {"completionProvider", json::object{{"triggerCharacters", json::array{"."}}}},
                                    {"documentFormattingProvider", true},
                                    {"documentSymbolProvider", true}};
    return {{"capabilities", capabilities}, {"serverInfo", {{"name", "nnmc"}, {"version", nnm_version()}}}};
  }

  void notice(const std::string& method, const json::value& params) {
    // Any file may be one that a model could not read before.
    if (method == "textDocument/didSave" || method == "workspace/didChangeWatchedFiles")
      for (auto& [uri, document] : documents_) document.is_stale = true;
    const bool opens = method == "textDocument/didOpen", closes = method == "textDocument/didClose";
    if (!opens && !closes && method != "textDocument/didChange") return;
    const std::string uri = text_at(params, "/textDocument/uri");
    if (closes) {
      documents_.erase(uri);
      publish({{"uri", uri}, {"diagnostics", json::array()}});
    } else {
      const json::value* change = opens ? &params.at("textDocument") : nullptr;
      if (!opens)
        for (const json::value& each : params.at("contentChanges").as_array()) change = &each;
      if (change == nullptr) return;
      if (change->as_object().contains("range"))
        throw Refusal{Refusal::InvalidParams, "a change must hold all the text"};
      documents_[uri] = {text_at(*change, "/text"), params.at_pointer("/textDocument/version")};
    }
    for (auto& [other, document] : documents_) document.is_stale |= document.imports.contains(path_of(uri));
  }

  Buffer buffer_of(const std::string& uri) const {
    if (!documents_.contains(uri)) throw Refusal{Refusal::InvalidParams, fmt::format("`{}` is not open", uri)};
    Buffer buffer{path_of(uri), documents_.at(uri).text};
    for (const auto& [other, document] : documents_)
      if (other != uri) buffer.others.emplace(path_of(other), document.text);
    return buffer;
  }
  Buffer buffer_in(const json::value& params) const { return buffer_of(text_at(params, "/textDocument/uri")); }

  /// An open file keeps the editor's own spelling of its URI.
  json::object location_of(const Sources& sources, Span span) const {
    const auto open = std::ranges::find_if(
        documents_, [&](const auto& document) { return path_of(document.first) == sources.name(span.file); });
    return {{"uri", open != documents_.end() ? open->first : uri_of(sources, span.file)},
            {"range", range_of(sources, span)}};
  }

  static void publish(const json::object& params) {
    write_message({{"method", "textDocument/publishDiagnostics"}, {"params", params}});
  }

  void check(const std::string& uri, Document& document) {
    const Findings findings(buffer_of(uri));
    const Sources& sources = findings.compilation.sources();
    json::array diagnostics;
    for (const Diagnostic& error : findings.errors)
      if (diagnostics.size() < most_diagnostics) diagnostics.push_back(diagnostic_of(sources, error));
    publish({{"uri", uri}, {"version", document.version}, {"diagnostics", diagnostics}});
    document.is_stale = false;
    for (FileId file = 1; file < sources.size(); ++file) document.imports.insert(sources.name(file));
  }

  json::object diagnostic_of(const Sources& sources, Diagnostic error) const {
    Span place = error.span.value_or(Span{});
    if (place.file != 0) {
      const std::string file = std::filesystem::path(sources.name(place.file)).filename();
      error.message = fmt::format("{}:{}: {}", file, sources.position(place.file, place.begin).line, error.message);
      error.notes.insert(error.notes.begin(), {place, "the error is here"});
      place = cause_of(error, file.substr(0, file.find(" (as NNM)")), sources.text(0));
    }
    json::array related;
    for (const Diagnostic::Note& note : error.notes) try {
        related.push_back({{"location", location_of(sources, note.span)}, {"message", note.message}});
      } catch (const std::exception&) {
        // The source could not be copied, and the error is worth showing without it.
      }
    return {
        {"range", range_of(sources, place)},
        {"severity", 1},
        {"code", error.kind},
        {"source", "nnmc"},
        {"message", error.advice.empty() ? error.message : fmt::format("{}\nhelp: {}", error.message, error.advice)},
        {"relatedInformation", related}};
  }

  static std::optional<syntax::Cursor> cursor_in(const Analysis& analysis, const json::value& params) {
    return syntax::find_cursor(analysis.sources(), 0, offset_of(analysis.sources(), params.at("position")));
  }

  json::value hover(const json::value& params) const {
    Analysis analysis(buffer_in(params));
    const auto cursor = cursor_in(analysis, params);
    const std::string text = cursor ? hover_text(cursor->name, analysis.meaning_of(*cursor)) : "";
    if (text.empty()) return nullptr;
    return {{"contents", markdown(text)}, {"range", range_of(analysis.sources(), cursor->name.span)}};
  }

  json::value definition(const json::value& params) const {
    Analysis analysis(buffer_in(params));
    const auto cursor = cursor_in(analysis, params);
    const std::optional<Span> place = cursor ? analysis.meaning_of(*cursor).place : std::nullopt;
    if (!place) return nullptr;
    return location_of(analysis.sources(), *place);
  }

  json::value completion(const json::value& params) const {
    const Analysis analysis(buffer_in(params));
    // The point of `0.5` or `0..n` triggers it too.
    json::error_code is_absent;
    const bool is_by_dot = params.find_pointer("/context/triggerCharacter", is_absent) != nullptr;
    json::array items;
    for (const auto& [name, each] :
         analysis.suggestions(offset_of(analysis.sources(), params.at("position")), is_by_dot)) {
      json::object item{{"label", name}, {"kind", kinds_of(each.keyword).completion}};
      if (!each.signature.empty()) item["detail"] = each.signature;
      if (!each.doc.empty()) item["documentation"] = markdown(each.doc);
      items.push_back(std::move(item));
    }
    return items;
  }

  /// A file with syntax errors is left alone, and its diagnostics say why.
  static json::value formatting(const Buffer& buffer) {
    Sources sources;
    Diagnostics errors;
    const std::optional<std::string> tidy = syntax::format(sources, buffer.path, buffer.text, errors);
    json::array edits;
    if (tidy && *tidy != buffer.text)
      edits.push_back(
          {{"range", range_of(sources, {0, 0, static_cast<uint32_t>(sources.text(0).size())})}, {"newText", *tidy}});
    return edits;
  }

  State state_ = State::New;
  std::map<std::string, Document> documents_;  ///< By URI.
};

}  // namespace
}  // namespace nnm::cli::lsp

nnm::cli::ExitStatus nnm::cli::serve_editor() { return lsp::Server().serve(); }
