#include "app/translate_command.h"

#include <fmt/format.h>

#include <algorithm>

#include "app/attach.h"
#include "app/control_socket.h"
#include "app/daemon.h"
#include "app/output.h"
#include "app/text.h"
#include "app/translate_files.h"
#include "mirror/control.h"
#include "mirror/group_return.h"

namespace antipode::app {
namespace {

using mirror::Flow;

// A checkpoint reaches the journal within this time of its records.
constexpr Duration checkpoint_delay = 1s;

class Translator {
 public:
  Translator(net::Runtime& runtime, cluster::Environment environment, const Options& options,
             const config::Flow& config, const std::filesystem::path& data_dir)
      : runtime_(runtime),
        options_(options),
        config_(config),
        data_dir_(data_dir),
        directions_(environment, config, data_dir) {}

  Task<Exit> run() {
    if (options_.offsets_file || options_.spark_checkpoint) return translate_files();
    return options_.group ? translate_group() : translate_offset();
  }

 private:
  Task<Exit> translate_offset() {
    TopicPartition at{*options_.topic, *options_.partition};
    const auto answer =
        co_await ask_daemon(runtime_, data_dir_, offset_question(config_, at, *options_.offset, options_.reverse));
    if (answer && answer->contains("result")) co_return print(options_, answer->at("result"), offset_text);
    if (answer && answer->contains("error")) {
      const offsets::Notice notice = to_notice(answer->at("error"));
      co_return complain({.what = notice.message, .fix = notice.fix});
    }

    if (const auto attached = co_await attach_for_reading(directions_); !attached) co_return complain(attached.error());
    const auto carrier = directions_.carrying(at.topic);
    Flow& flow = announce(*carrier.flow);
    at.topic = carrier.topic;
    if (const auto* topic = flow.state().topic_named(at.topic))
      co_await mirror::learn_log_starts(flow, {{topic->first, at.partition}});
    const auto translated = mirror::translate(config_.name, flow.state(), at, *options_.offset, options_.reverse);
    co_return translated ? print(options_, to_json(*translated), offset_text) : complain(translated.error());
  }

  [[nodiscard]] Duration patience(bool waits) const {
    return waits ? std::chrono::seconds(options_.timeout_seconds) : checkpoint_delay;
  }

  [[nodiscard]] Result<> check_reached(const Result<mirror::GroupTranslation>& translation, bool waits) const {
    if (!translation) return fail(translation.error());
    if (!waits || std::ranges::all_of(translation->positions, &mirror::GroupTranslation::Position::reached)) return {};
    return fail(fmt::format("the mirror did not reach group '{}' in {} s, so nothing was committed", *options_.group,
                            options_.timeout_seconds),
                "see `antipode status`, or give a longer --timeout");
  }

  Task<Exit> translate_group() {
    const auto attached = co_await (options_.commit ? attach_for_changing(directions_, Flow::Access::read)
                                                    : attach_for_reading(directions_));
    if (!attached) co_return complain(attached.error());
    Flow& flow = options_.reverse ? announce(*directions_.in_use().back()) : direction_of(directions_, *options_.group);
    if (options_.reverse) co_return co_await return_group(flow);
    // With the source away the mirror can get no further, and the end of the copy is the best there is.
    const bool waits = options_.commit && !flow.source_away();
    const auto translation = co_await mirror::translate_group(flow, *options_.group, patience(waits));
    if (const auto ready = check_reached(translation, waits); !ready) co_return complain(ready.error());
    const std::string name = options_.as_group.value_or(*options_.group);
    if (options_.commit) {
      if (const auto committed = co_await mirror::commit_group(flow, name, *translation); !committed)
        co_return complain(committed.error());
    }
    co_return print(options_, to_json(name, *translation, options_.commit), group_text);
  }

  Task<Exit> return_group(Flow& flow) {
    const auto translation = co_await mirror::translate_group_back(flow, *options_.group, patience(options_.commit));
    if (const auto ready = check_reached(translation, options_.commit); !ready) co_return complain(ready.error());
    const std::string name = options_.as_group.value_or(*options_.group);
    Result<> outcome;
    if (options_.commit) outcome = co_await mirror::commit_group_back(directions_, flow, name, *translation);
    // From now on it runs on the source, and what it leaves on the target follows it.
    if (options_.commit && outcome && !options_.as_group) outcome = co_await mirror::reclaim_group(flow, name);
    co_return outcome ? print(options_, to_json(name, *translation, options_.commit), group_text)
                      : complain(outcome.error());
  }

  Task<Exit> translate_files() {
    const auto files = FileTranslation::read(options_);
    if (!files) co_return complain(files.error(), Exit::misused);
    if (const auto attached = co_await attach_for_reading(directions_); !attached) co_return complain(attached.error());
    const auto printed = co_await files->translate(directions_);
    if (printed) fmt::print("{}", *printed);
    co_return printed ? Exit::done : complain(printed.error());
  }

  net::Runtime& runtime_;
  const Options& options_;
  const config::Flow& config_;
  const std::filesystem::path& data_dir_;
  mirror::Directions directions_;
};

}  // namespace

Task<Exit> run_translate(net::Runtime& runtime, cluster::Environment environment, const Options& options,
                         const config::Flow& flow, const std::filesystem::path& data_dir) {
  co_return co_await Translator(runtime, environment, options, flow, data_dir).run();
}

}  // namespace antipode::app
