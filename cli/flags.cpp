#include "cli/flags.h"

#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <cmath>
#include <deque>

#include "base/app.h"
#include "base/cleanup.h"
#include "base/error.h"
#include "base/messages.h"
#include "base/text.h"
#include "cli/option_words.h"
#include "cli/output.h"
#include "report/table.h"

namespace perfcast::cli {
namespace {

// CLI11 would read 010 as eight.
long double parse_number(const std::string& name, const std::string& text, bool whole, double least,
                         double most) {
  const std::string digits(base::trimmed(text));
  char* end = nullptr;
  const long double value = std::strtold(digits.c_str(), &end);
  base::require<base::UsageError>(*end == '\0' && value >= least && value <= most,
                                  "{}: '{}' is not a number from {:g} to {:g}", name, text, least,
                                  most);
  base::require<base::UsageError>(
      !whole || (value == std::floor(value) && !base::may_have_thousands(digits)),
      "{}: '{}' is not a whole number without separators", name, text);
  return value;
}

std::string long_name(const Flag& flag) { return base::split(flag.names, ',').back(); }

// Which options exclude or need each other is left to the error that says so.
class Help : public CLI::Formatter {
 public:
  explicit Help(std::string after_usage = "") : after_usage_(std::move(after_usage)) {
    column_width(32);
    label("SUBCOMMAND", "VERB");
  }

  std::string make_usage(const CLI::App* app, std::string name) const override {
    const std::string usage = Formatter::make_usage(app, name);
    return fmt::format("{}{}\n", usage.substr(0, usage.find('\n')), after_usage_);
  }
  std::string make_option_opts(const CLI::Option* option) const override {
    const std::string text = Formatter::make_option_opts(option);
    return text.substr(0, std::min(text.find(" Needs:"), text.find(" Excludes:")));
  }

 private:
  std::string after_usage_;
};

// In the words that a verb with an app has for an option that it does not know.
std::string complaint_about(const std::vector<std::string>& extras) {
  const auto option =
      std::ranges::find_if(extras, [](auto& word) { return word.starts_with('-'); });
  return option != extras.end() ? "unknown option " + *option
                                : fmt::format("{} was not expected", fmt::join(extras, " "));
}

}  // namespace

void Flags::text(const Flag& flag, std::string& target) {
  verb_.add_option(flag.names, target, flag.help)->type_name(flag.value);
}

void Flags::allow_any_words(const char* name) { with_any_words_.emplace_back(name); }

void Flags::optional_text(const Flag& flag, std::optional<std::string>& target) {
  parsed(flag, [&target](const std::string& text) { target = text; });
  verb_.get_options().back()->expected(0, 1);
}

void Flags::list(const Flag& flag, std::vector<std::string>& target, bool commas) {
  const auto take = [=, &target](const std::vector<std::string>& values) {
    for (const std::string& value : values) {
      for (const std::string& item : commas ? base::split(value, ',') : std::vector{value}) {
        base::require<base::UsageError>(!commas || !item.empty(),
                                        "{} {}: an item is empty; is a shell variable not set?",
                                        long_name(flag), value);
        target.push_back(item);
      }
    }
  };
  verb_.add_option_function<std::vector<std::string>>(flag.names, take, flag.help)
      ->type_name(flag.value)
      ->allow_extra_args(flag.names[0] != '-');
}

void Flags::toggle(const char* names, const std::string& help, bool& target, bool value) {
  verb_.add_flag_callback(names, [&target, value] { target = value; }, help);
}

void Flags::parsed(const Flag& flag, const std::function<void(const std::string&)>& take) {
  verb_.add_option_function<std::string>(flag.names, take, flag.help)->type_name(flag.value);
}

void Flags::choice(const Flag& flag, const std::vector<std::string>& names,
                   const std::function<void(size_t)>& take) {
  parsed(flag,
         [=](const std::string& name) { take(std::ranges::find(names, name) - names.begin()); });
  verb_.get_options().back()->check(CLI::IsMember(names).description(""));
}

template <class T>
void Flags::number(const Flag& flag, T& target, double least, double most) {
  using Number = typename decltype(std::optional(target))::value_type;
  parsed(flag, [=, &target](const std::string& text) {
    target = static_cast<Number>(
        parse_number(long_name(flag), text, std::is_integral_v<Number>, least, most));
  });
}
template void Flags::number(const Flag&, uint32_t&, double, double);
template void Flags::number(const Flag&, uint64_t&, double, double);
template void Flags::number(const Flag&, double&, double, double);
template void Flags::number(const Flag&, std::optional<uint64_t>&, double, double);
template void Flags::number(const Flag&, std::optional<double>&, double, double);

void Flags::command(const char* usage, std::vector<std::string>& target) {
  verb_.formatter(std::make_shared<Help>(fmt::format(" {}", usage)));
  command_ = &target;
  verb_.prefix_command();  // as a positional option, an app's "[1,2]" would be split in two
}

void Flags::foreign(const std::string& help, Taker take) {
  verb_.footer(help);
  taker_ = std::move(take);
}

void Flags::shorten_help() {
  if (usual_.empty()) return;
  const std::vector<std::string> shown = base::split(usual_, ' ');
  std::string others = "Other options, which --help-all describes:";
  for (CLI::Option* option : verb_.get_options()) {
    if (!option->nonpositional() || std::ranges::count(shown, option->get_name()) > 0) continue;
    if (!option->get_group().empty() && option->get_name() != "--help")
      others += " " + option->get_name();
    option->group("");
  }
  verb_.footer(report::paragraph(others, 0) + verb_.get_footer());
}

void Flags::require(const char* name) { verb_.get_option(name)->required(); }

void Flags::need(const char* name, const char* other) { verb_.get_option(name)->needs(other); }

void Flags::exclude(const char* name, const std::vector<const char*>& others) {
  for (const char* other : others) verb_.get_option(name)->excludes(other);
}

void Flags::when_given(const char* name, bool& target) {
  verb_.get_option(name)->each([&target](const std::string&) { target = true; });
}

bool Flags::given(const char* name) const { return verb_.count(name) > 0; }

void Flags::check_words(std::span<std::string> words) const {
  const auto syntax_of = [&](const std::string& name) -> std::optional<OptionSyntax> {
    const CLI::Option* option = verb_.get_option_no_throw(name);
    if (option == nullptr) return std::nullopt;
    return OptionSyntax{option->get_items_expected_min() > 0, option->get_items_expected_max() > 0,
                        std::ranges::count(with_any_words_, name) > 0};
  };
  const size_t positionals =
      std::ranges::count_if(verb_.get_options(), &CLI::Option::get_positional);
  check_option_words(words, syntax_of, command_ != nullptr ? positionals : words.size());
}

int status_of(const std::function<int()>& work) {
  try {
    const base::Cleanup cleanup;
    return work();
  } catch (const base::AppNotStarted& error) {
    say(error.what());
    return error.exit_code;
  } catch (const base::UsageError& error) {
    say(error.what());
    return 2;
  } catch (const std::exception& error) {
    say(error.what());
    return 1;
  }
}

int dispatch(const std::vector<Verb>& verbs, int argc, const char* const* argv) {
  CLI::App app(
      "Predicts a program's time on a machine that you don't have, and says what to change.",
      "perfcast");
  app.set_version_flag("--version", "perfcast " PERFCAST_VERSION);
  app.formatter(std::make_shared<Help>());
  app.require_subcommand(0, 1);
  app.set_help_flag("-h,--help", "show the common options");
  const auto offer_all = [](CLI::App& parser) {
    parser.add_flag_callback("--help-all", [] { throw CLI::CallForHelp(); })
        ->trigger_on_parse()
        ->group("");
  };
  offer_all(app);
  std::vector<std::string> names;
  std::deque<Flags> flags;
  std::vector<Action> actions;
  std::vector<const CLI::App*> parsers;
  std::map<std::string, CLI::App*> groups;
  for (const Verb& verb : verbs) {
    const std::vector<std::string> words = base::split(names.emplace_back(verb.name), ' ');
    if (words.size() > 1 && !groups.contains(words[0])) {
      groups[words[0]] =
          app.add_subcommand(words[0], verb.group_summary)->group("Verbs")->require_subcommand(1);
      offer_all(*groups[words[0]]);
    }
    CLI::App& parent = words.size() > 1 ? *groups[words[0]] : app;
    CLI::App* parser = parent.add_subcommand(words.back(), verb.summary)->group("Verbs");
    offer_all(*parser);
    parsers.push_back(parser);
    flags.emplace_back(*parser);
    // Declaring the options of every verb would take several milliseconds.
    const bool named = std::find(argv, argv + argc, words.back()) != argv + argc;
    actions.push_back(named ? verb.declare(flags.back()) : Action());
  }
  const auto index_of = [&](const std::string& name) -> size_t {
    return std::ranges::find(names, name) - names.begin();
  };

  // CLI11 would end a verb at `--`, and take what follows for our own options.
  const char* const* end = std::find(argv, argv + argc, std::string_view("--"));
  const size_t first =
      index_of(argc > 2 && groups.contains(argv[1]) ? fmt::format("{} {}", argv[1], argv[2])
               : argc > 1                           ? argv[1]
                                                    : "");
  const bool cut = end != argv + argc && first < verbs.size() && flags[first].command() != nullptr;
  std::vector<std::string> ours(argv + std::min(argc, 1), cut ? end : argv + argc);
  if (first < verbs.size() && flags[first].taker()) flags[first].taker()(ours);
  if (first < verbs.size())
    flags[first].check_words(std::span(ours).subspan(groups.contains(argv[1]) ? 2 : 1));
  if (argc > 1 && first == verbs.size() && std::ranges::none_of(ours, [](auto& word) {
        return word == "-h" || word == "--help" || word == "--help-all" || word == "--version";
      })) {
    base::require<base::UsageError>(
        ours[0] == "help", "{}; the verbs are {}; see `perfcast --help`",
        groups.contains(ours[0]) ? fmt::format("{} needs its second word", ours[0])
                                 : fmt::format("'{}' is not a verb", ours[0]),
        fmt::join(names, ", "));
    std::vector<const char*> asked(argv + 1, argv + argc);
    asked.push_back("--help");
    return dispatch(verbs, argc, asked.data());
  }
  try {
    app.parse(std::vector(ours.rbegin(), ours.rend()));
  } catch (const CLI::CallForVersion& version) {
    base::print(fmt::format("{}\n", version.what()), stdout);
    return 0;
  } catch (const CLI::Success&) {
    const bool is_verb = first < verbs.size();
    if (is_verb && std::ranges::count(ours, "--help-all") == 0) flags[first].shorten_help();
    const std::string above =
        is_verb && groups.contains(argv[1]) ? fmt::format("perfcast {}", argv[1]) : "perfcast";
    const std::string help = is_verb ? parsers[first]->help(above) : app.help();
    const char* examples = is_verb ? verbs[first].examples
                                   : "  perfcast run -m gtx480 -- ./app\n  perfcast run --help";
    base::print(fmt::format("Examples:\n{}\n\n{}\n", examples,
                            help.substr(0, help.find_last_not_of('\n') + 1)),
                stdout);
    return 0;
  } catch (const CLI::ParseError& error) {
    const bool extras = dynamic_cast<const CLI::ExtrasError*>(&error) != nullptr;
    base::fail<base::UsageError>("{}; see `perfcast {}--help`",
                                 extras ? complaint_about(app.remaining(true)) : error.what(),
                                 first < verbs.size() ? names[first] + " " : "");
  }
  base::require<base::UsageError>(!app.get_subcommands().empty(),
                                  "name a verb: {}; see `perfcast --help`", fmt::join(names, ", "));
  const size_t index = std::ranges::find_if(parsers, &CLI::App::parsed) - parsers.begin();
  const CLI::App& chosen = *parsers.at(index);
  if (std::vector<std::string>* words = flags[index].command()) {
    *words = chosen.remaining();
    const std::string program = words->empty() ? "" : words->front();
    base::require<base::UsageError>(!program.starts_with('-'),
                                    "unknown option {}; see `perfcast {} --help`", program,
                                    names[index]);
    const char* const* parsed = cut ? end : argv + argc;
    base::require<base::UsageError>(
        !flags[index].taker() || std::equal(words->begin(), words->end(), parsed - words->size()),
        "an option after {} could be the app's or perfcast's; put perfcast's options first, then "
        "--, then the app",
        program);
    if (cut) words->insert(words->end(), words->empty() ? end + 1 : end, argv + argc);
  }
  return actions[index]();
}

}  // namespace perfcast::cli
