// Writes a channel as NNM. NEURON converts no units, so the arithmetic is on plain numbers, and units are taken off
// what comes in and put on what goes out.
#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "compiler/syntax/nmodl/channel.h"
#include "compiler/syntax/nmodl/spelling.h"
#include "compiler/syntax/nmodl/units.h"

namespace nnm::nmodl {
namespace {

using Role = Variable::Role;
using Lines = std::vector<std::string>;

/// NEURON's, in mV.
const std::map<std::string, std::string>& usual_reversal_potentials() {
  static const std::map<std::string, std::string> potentials{{"na", "50"}, {"k", "-77"}, {"ca", "132.4579341637009"}};
  return potentials;
}

/// Sections with a blank line between them.
std::string braced(const std::string& head, const std::vector<Lines>& sections) {
  std::string body;
  for (const Lines& lines : sections)
    if (!lines.empty()) body += fmt::format("{}  {}\n", body.empty() ? "" : "\n", fmt::join(lines, "\n  "));
  return fmt::format("{} {{\n{}}}\n", head, body);
}

Lines handler(const char* event, const Lines& body) {
  if (body.empty()) return {};
  Lines lines{fmt::format("on {} {{", event)};
  for (const std::string& line : body) lines.push_back("  " + line);
  lines.emplace_back("}");
  return lines;
}

class Printer {
 public:
  explicit Printer(const Channel& channel) : channel_(channel), mechanism_(channel.mechanism) {}

  std::string run() {
    const Name& name = mechanism_.name;
    const auto is_part_of_name = [](unsigned char each) { return std::isalnum(each) != 0 || each == '_'; };
    if (name.text.empty() || std::isdigit(name.text[0]) != 0 || !std::ranges::all_of(name.text, is_part_of_name))
      reject(name.span, "this mechanism has no name", "give it a `SUFFIX`");
    if (name.text == "nothing") refuse(name.span, "`SUFFIX nothing`, which holds only functions for hoc");
    name_members();
    const std::string channel =
        braced("channel " + name.text, {membrane(), parameters(), states(), plain_numbers(), constants(),
                                        spelling_.define_functions(), lets(), equations(), currents(), on_step()});
    return description() + channel + (has_synapse() ? "\n" + synapse() : "");
  }

 private:
  /// A variable as NNM holds it. Its leaf is its plain number.
  struct Member {
    std::string name, unit;
    std::string written_unit;  ///< The file's, if NNM has none like it.
  };

  bool has_synapse() const { return !channel_.arguments.empty() && !channel_.sums_weights; }
  bool is_summed_into(Formula leaf) const {
    return channel_.sums_weights && std::ranges::any_of(channel_.kept, [&](const Kept& kept) {
             return kept.variable->stored == leaf && kept.on_event != nullptr;
           });
  }

  void add_member(Formula leaf, const std::string& name, const std::string& unit, bool may_have_unit = true) {
    members_[leaf] = {spelling_.new_name(name), "", unit};
    order_.push_back(leaf);
    if (may_have_unit) measured_.push_back(leaf);
  }

  std::vector<Formula> roots() const {
    std::vector<Formula> all;
    for (const Kept& kept : channel_.kept)
      all.insert(all.end(), {kept.derivative, kept.next, kept.first, kept.tied, kept.on_event});
    for (const auto& [current, value] : channel_.currents) all.push_back(value);
    for (const EventArgument& argument : channel_.arguments) all.insert(all.end(), {argument.first, argument.next});
    std::erase(all, nullptr);
    return all;
  }

  /// The file's own names go first, so that they are kept wherever NNM allows them.
  void name_members() {
    std::vector<Formula> all = roots();
    for (const auto& [name, value] : channel_.readable) all.push_back(value);
    const std::vector<Formula> nodes = reachable(all);
    const std::set<Formula> read(nodes.begin(), nodes.end());
    for (const Variable& variable : channel_.variables.all) {
      if (variable.role == Role::Parameter) add_member(variable.given, variable.name, variable.unit);
      if (variable.role == Role::Constant && read.contains(variable.given))
        add_member(variable.given, variable.name, variable.unit, false);
      // To name a concentration is what makes the reversal potential follow it.
      if (!variable.path.empty() && (read.contains(variable.stored) || variable.unit == "mM")) {
        members_[variable.stored] = {variable.path, variable.unit};
        order_.push_back(variable.stored);
      }
    }
    for (const Kept& kept : channel_.kept)
      if (const Variable& variable = *kept.variable; variable.path.empty())
        add_member(variable.stored, variable.name, variable.unit, kept.tied == nullptr && variable.unit != "degC");
    for (const auto& [name, value] : channel_.readable) {
      const std::string own = spelling_.new_name(name);
      if (value->operands.empty() || spelling_.has_name(value))
        aliases_.emplace_back(own, value);
      else
        spelling_.name(value, own);
    }
    name_arguments();
    const auto is_variable = [&](const std::string& name) { return may_be_declared(name, nodes); };
    for (const Formula leaf : measured_) {
      Member& member = members_[leaf];
      member.unit = nnm_unit(member.written_unit, is_variable);
      if (!member.unit.empty()) member.written_unit.clear();
    }
    for (const Kept& kept : channel_.kept)
      if (kept.at_event != nullptr) {
        const Member& member = members_[kept.variable->stored];
        members_[kept.at_event] = {fmt::format("(post.{0} + arriving(post.{0}))", member.name), member.unit};
        order_.push_back(kept.at_event);
      }
    for (const Formula leaf : order_) name_plain_number(leaf);
    if (has_synapse()) {
      for (const Kept& kept : channel_.kept) share_with_synapse(kept.on_event);
      for (const EventArgument& argument : channel_.arguments)
        for (const Formula value : {argument.first, argument.next}) share_with_synapse(value);
    }
    parts_ = spelling_.name_parts(all);
  }

  /// A synapse can read the channel's `let`s, but cannot call its functions.
  void share_with_synapse(Formula value) {
    if (value == nullptr) return;
    for (const Formula part : reachable({&value, 1}))
      if (part->kind == Node::Kind::Function && !part->has_argument && !spelling_.has_name(part))
        spelling_.name(part, spelling_.new_name(part->hint.empty() ? "part" : part->hint));
  }

  bool may_be_declared(const std::string& name, std::span<const Formula> nodes) const {
    return spelling_.is_taken(name) || std::ranges::any_of(nodes, [&](Formula node) {
             return node->hint == name || (node->kind == Node::Kind::Function && node->text == name);
           });
  }

  void name_arguments() {
    for (const EventArgument& argument : channel_.arguments) {
      const std::string& name = argument.declaration->variable.text;
      const bool is_weight = &argument == channel_.arguments.data();
      const bool is_the_connections = has_synapse() && (name == "w" || name == "delay" || name == "segment");
      add_member(argument.leaf, is_the_connections ? name + "_own" : name, argument.declaration->unit, is_weight);
      if (is_weight && has_synapse()) members_[argument.leaf].name = "w";
    }
    if (!has_synapse()) return;
    for (const char* name : {"w", "delay", "segment"}) spelling_.new_name(name);
    members_[channel_.event_time] = {"t", "ms"};
    order_.push_back(channel_.event_time);
  }

  void name_plain_number(Formula leaf) {
    const Member& member = members_[leaf];
    if (member.unit.empty() && !is_summed_into(leaf)) return spelling_.name(leaf, member.name);
    spelling_.name(leaf, spelling_.new_name(leaf->text.substr(leaf->text.find(' ') + 1) + "_"));
  }

  std::string plain(Formula leaf) const {
    const Member& member = members_.at(leaf);
    if (member.unit == "degC") return fmt::format("({} - 0 degC) / 1 K", member.name);
    return member.unit.empty() ? member.name : fmt::format("{} / 1 {}", member.name, member.unit);
  }

  /// A bare 0 would take its dimension from how it is used.
  std::string declaration(const char* keyword, Formula leaf, const std::string& value) const {
    const Member& member = members_.at(leaf);
    return fmt::format("{} {}{} = {}{}", keyword, member.name, value == "0" ? ": 1" : "", value,
                       member.written_unit.empty() || member.written_unit == "1" ? "" : "  # " + member.written_unit);
  }

  std::string description() const {
    const std::string& name = mechanism_.name.text;
    std::string text = mechanism_.title.empty() ? "" : fmt::format("## {}\n", mechanism_.title);
    text += fmt::format("## From NMODL. Insert it {}.", mechanism_.is_point ? "`at` a point" : "`in` a region");
    if (channel_.sums_weights) text += fmt::format(" Send spikes to `{}`.", weight().name);
    if (has_synapse()) text += fmt::format(" Connect to it `via {}_receive`.", name);
    return text + "\n";
  }

  const Member& weight() const { return members_.at(channel_.arguments.front().leaf); }

  Lines membrane() const {
    std::map<std::string, std::string> properties;
    for (const Ion& ion : mechanism_.ions) {
      const auto usual = usual_reversal_potentials().find(ion.name);
      if (usual != usual_reversal_potentials().end()) {
        if (std::ranges::count(ion.read, "e" + ion.name, &Name::text) > 0)
          properties[ion.name + "_e_rev"] = usual->second + " mV";
        continue;
      }
      properties[ion.name + "_e_rev"] = "0 mV";
      properties[ion.name + "_inside"] = properties[ion.name + "_outside"] = "1 mM";
      if (!ion.valence.empty()) properties[ion.name + "_valence"] = fmt::to_string(read_number(ion.valence, {}));
    }
    Lines lines, arguments;
    for (const auto& [name, value] : properties) arguments.push_back(fmt::format("{} = {}", name, value));
    if (!arguments.empty()) lines.push_back(fmt::format("membrane({})", fmt::join(arguments, ", ")));
    if (channel_.is_implicit) lines.emplace_back("method backward_euler");
    return lines;
  }

  std::string value_of(const Variable& variable) const {
    const std::string& unit = members_.at(variable.given).unit;
    return unit.empty() ? variable.value : fmt::format("{} {}", variable.value, unit);
  }

  Lines parameters() const {
    Lines lines;
    for (const Variable& variable : channel_.variables.all)
      if (variable.role == Role::Parameter) lines.push_back(declaration("param", variable.given, value_of(variable)));
    return lines;
  }

  Lines constants() const {
    Lines lines;
    for (const Variable& variable : channel_.variables.all)
      if (variable.role == Role::Constant && members_.contains(variable.given))
        lines.push_back(declaration("let", variable.given, variable.value));
    return lines;
  }

  Lines states() const {
    Lines lines;
    if (channel_.sums_weights)
      lines.push_back(
          declaration("state", channel_.arguments[0].leaf, weight().unit.empty() ? "0" : "0 " + weight().unit));
    for (const Kept& kept : channel_.kept) {
      const Formula leaf = kept.variable->stored;
      const Member& member = members_.at(leaf);
      if (kept.tied != nullptr) lines.push_back(declaration("let", leaf, spelling_.use(kept.tied)));
      if (kept.first == nullptr) continue;
      const std::string first = spelling_.with_unit(kept.first, member.unit);
      lines.push_back(kept.variable->path.empty() ? declaration("state", leaf, first)
                                                  : fmt::format("{} = {}", member.name, first));
    }
    return lines;
  }

  /// Until the step that follows them ends, the weights of new events count as part of the states that they add to.
  Lines plain_numbers() const {
    Lines lines;
    for (const Formula leaf : order_) {
      const std::string name = spelling_.use(leaf);
      if (name == members_.at(leaf).name || (leaf->is_per_event && has_synapse())) continue;
      lines.push_back(fmt::format("let {} = {}", name, plain(leaf)));
      for (const Kept& kept : channel_.kept)
        if (kept.variable->stored == leaf && is_summed_into(leaf))
          lines.back() += " + " + spelling_.times(spelling_.use(channel_.arguments[0].leaf), kept.on_event);
    }
    if (!lines.empty()) lines.insert(lines.begin(), "# Plain numbers, in the units that the arithmetic assumes.");
    return lines;
  }

  Lines lets() const {
    Lines lines;
    for (const Formula part : parts_)
      if (!part->is_per_event) lines.push_back(fmt::format("let {} = {}", spelling_.use(part), spelling_.define(part)));
    for (const auto& [name, value] : aliases_) lines.push_back(fmt::format("let {} = {}", name, spelling_.use(value)));
    return lines;
  }

  Lines equations() const {
    Lines lines;
    for (const Kept& kept : channel_.kept) {
      if (kept.derivative == nullptr) continue;
      const Member& member = members_.at(kept.variable->stored);
      lines.push_back(
          fmt::format("{}' = {}", member.name,
                      spelling_.with_unit(kept.derivative, member.unit.empty() ? "ms^-1" : member.unit + "/ms")));
    }
    return lines;
  }

  Lines currents() const {
    Lines lines;
    for (const auto& [current, value] : channel_.currents) {
      const std::string text = spelling_.with_unit(value, mechanism_.is_point ? "nA" : "mA/cm^2");
      lines.push_back(current.is_electrode  ? fmt::format("current -({})", text)
                      : current.ion.empty() ? "current " + text
                                            : fmt::format("current {}: {}", current.ion, text));
    }
    return lines;
  }

  /// A `let` of the channel follows the states at once, so all new values are found before any is assigned.
  Lines on_step() {
    std::vector<std::pair<std::string, std::string>> updates;
    for (const Kept& kept : channel_.kept) {
      const Formula leaf = kept.variable->stored;
      const Formula next = kept.next != nullptr ? kept.next : is_summed_into(leaf) ? leaf : nullptr;
      if (next != nullptr) updates.emplace_back(members_[leaf].name, spelling_.with_unit(next, members_[leaf].unit));
    }
    Lines lines;
    if (updates.size() > 1 && std::ranges::any_of(channel_.kept, [](const Kept& kept) { return kept.next != nullptr; }))
      for (auto& [name, value] : updates) {
        const std::string next = spelling_.new_name("next_" + name.substr(name.find('.') + 1));
        lines.push_back(fmt::format("let {} = {}", next, std::exchange(value, next)));
      }
    for (const auto& [name, value] : updates) lines.push_back(fmt::format("{} = {}", name, value));
    if (channel_.sums_weights) lines.push_back(weight().name + " = 0");
    return handler("step", lines);
  }

  std::string synapse() {
    Lines states, lets, body;
    for (const Formula leaf : order_)
      if (leaf->is_per_event && spelling_.use(leaf) != members_[leaf].name)
        lets.push_back(fmt::format("let {} = {}", spelling_.use(leaf), plain(leaf)));
    for (const Formula part : parts_)
      if (part->is_per_event) lets.push_back(fmt::format("let {} = {}", spelling_.use(part), spelling_.define(part)));
    Lines effects;
    const auto fixed = [&](const std::string& name, const std::string& value) {
      const std::string local = spelling_.new_name(name);
      body.push_back(fmt::format("let {} = {}", local, value));
      return local;
    };
    for (const EventArgument& argument : channel_.arguments) {
      const Member& member = members_[argument.leaf];
      if (&argument != channel_.arguments.data())
        states.push_back(declaration("state", argument.leaf, spelling_.use(argument.first, true)));
      if (argument.next != argument.leaf)
        effects.push_back(
            fmt::format("{} = {}", member.name,
                        fixed("next_" + member.name, spelling_.with_unit(argument.next, member.unit, true))));
    }
    for (const Kept& kept : channel_.kept) {
      if (kept.on_event == nullptr) continue;
      const Member& member = members_[kept.variable->stored];
      body.push_back(
          fmt::format("send {} to post.{}", spelling_.with_unit(kept.on_event, member.unit, true), member.name));
    }
    body.insert(body.end(), effects.begin(), effects.end());
    return braced(fmt::format("synapse {}_receive", mechanism_.name.text), {states, lets, handler("pre", body)});
  }

  const Channel& channel_;
  const Mechanism& mechanism_;
  Spelling spelling_;
  std::map<Formula, Member> members_;
  std::vector<Formula> order_;     ///< The leaves of `members_`.
  std::vector<Formula> measured_;  ///< Those that take the unit that the file gives them.
  std::vector<Formula> parts_;
  std::vector<std::pair<std::string, Formula>> aliases_;
};

}  // namespace

std::string print(const Channel& channel) { return Printer(channel).run(); }

}  // namespace nnm::nmodl
