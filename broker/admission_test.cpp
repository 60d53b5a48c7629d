#include "broker/admission.h"

#include <gtest/gtest.h>

#include "broker/refusal.h"
#include "broker/testing/batches.h"

namespace antipode::broker {
namespace {

using enum ErrorCode;
using protocol::Codec;

constexpr protocol::Record keyed{.timestamp = 1000, .key = "k", .value = "value"};

Result<Admitted> offer(const Slice& batch, const AdmissionRules& rules = {}) {
  std::size_t allowance = max_request_decompressed;
  return admit(batch, rules, allowance);
}

ErrorCode verdict(const Slice& batch, const AdmissionRules& rules = {}) {
  const auto admitted = offer(batch, rules);
  return admitted ? none : code_of(admitted.error());
}

protocol::BatchHeader stored_header(const Slice& batch, const AdmissionRules& rules) {
  const Admitted admitted = offer(batch, rules).value();
  return protocol::LogReader(admitted.batch.view()).next().value().header;
}

TEST(Admission, PassesASoundBatchOnWithoutCopyingIt) {
  const Slice batch = batch_of({keyed, keyed}, {.codec = Codec::lz4});
  EXPECT_EQ(offer(batch).value().batch.view().data(), batch.view().data());
}

TEST(Admission, RefusesHeadersThatKafkaRefuses) {
  const std::string one(batch_of({keyed}).view());
  EXPECT_EQ(verdict({}), invalid_record);
  EXPECT_EQ(verdict(Slice(one + one)), invalid_record);
  EXPECT_EQ(verdict(Slice(one.substr(0, one.size() - 1))), corrupt_message);
  EXPECT_EQ(verdict(batch_of({keyed}, {.base_offset = 5})), invalid_record);
  EXPECT_EQ(verdict(batch_of({keyed}, {.control = true})), invalid_record);
  EXPECT_EQ(verdict(batch_of({keyed}, {.last_offset_delta = 3})), invalid_record);
  EXPECT_EQ(verdict(batch_of({keyed}, {.producer = {.id = 7, .epoch = 0}})), invalid_record);
  EXPECT_EQ(verdict(batch_of({keyed}, {.codec = Codec::zstd}), {.allows_zstd = false}), unsupported_compression_type);
  EXPECT_EQ(verdict(Slice(one), {.max_batch_bytes = std::ssize(one) - 1}), message_too_large);
  EXPECT_EQ(verdict(Slice(one), {.max_batch_bytes = std::ssize(one)}), none);
}

TEST(Admission, LooksInsideCompressedBatches) {
  const Slice keyless = batch_of({keyed, {.timestamp = 1000, .value = "v"}}, {.codec = Codec::gzip});
  EXPECT_EQ(verdict(keyless), none);
  EXPECT_EQ(verdict(keyless, {.needs_keys = true}), invalid_record);
  EXPECT_EQ(verdict(batch_of({keyed}, {.codec = Codec::gzip, .last_offset_delta = 1, .record_count = 2})),
            invalid_record);
  EXPECT_EQ(verdict(batch_of({{.value = "v", .headers = "\2"}}, {.codec = Codec::gzip})), invalid_record);
}

TEST(Admission, BoundsTimestampsOnBothSides) {
  const Slice batch = batch_of({keyed});
  EXPECT_EQ(verdict(batch, {.now_ms = 900, .max_future_ms = 100}), none);
  EXPECT_EQ(verdict(batch, {.now_ms = 899, .max_future_ms = 100}), invalid_timestamp);
  EXPECT_EQ(verdict(batch, {.now_ms = 1100, .max_past_ms = 100}), none);
  EXPECT_EQ(verdict(batch, {.now_ms = 1101, .max_past_ms = 100}), invalid_timestamp);
}

TEST(Admission, RewritesWhatTheTopicOrTheRecordsDemand) {
  EXPECT_EQ(stored_header(batch_of({keyed}, {.max_timestamp = 5}), {}).max_timestamp, 1000);
  EXPECT_EQ(stored_header(batch_of({keyed}), {.codec = Codec::zstd}).codec, Codec::zstd);
  const auto stamped = stored_header(batch_of({keyed}), {.now_ms = 7000, .log_append_time = true});
  EXPECT_TRUE(stamped.log_append_time);
  EXPECT_EQ(stamped.max_timestamp, 7000);
}

TEST(Admission, DoesNotHideDamageUnderANewCrc) {
  std::string damaged(batch_of({keyed}).view());
  damaged[damaged.find("value")] = 'V';
  EXPECT_EQ(verdict(Slice(damaged), {.log_append_time = true}), corrupt_message);
}

TEST(Admission, StopsDecompressingOnceARequestHasHadItsShare) {
  const Slice batch = batch_of({keyed}, {.codec = Codec::gzip});
  std::size_t allowance = 1;
  EXPECT_TRUE(admit(batch, {}, allowance));
  EXPECT_EQ(code_of(admit(batch, {}, allowance).error_or(Error{})), message_too_large);
}

}  // namespace
}  // namespace antipode::broker
