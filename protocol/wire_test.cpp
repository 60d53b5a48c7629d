#include "protocol/wire.h"

#include <gmock/gmock.h>

#include "protocol/testing/all_requests.h"
#include "protocol/testing/allocations.h"
#include "protocol/testing/messages.h"

namespace antipode::protocol {
namespace {

using namespace std::string_literals;
using ::testing::HasSubstr;

// What a receiver gets.
std::string received(const Frame& frame) {
  std::string bytes;
  for (const Slice& piece : frame) bytes += piece.view();
  EXPECT_EQ(load_big_endian<std::uint32_t>(bytes.data()), bytes.size() - 4);
  return bytes.substr(4);
}

// One direction of one API, with the types erased so that the properties compile once.
struct Direction {
  Api api;
  std::pair<Frame, std::string> (*pick_and_encode)(std::int16_t version);  // The frame, and the message printed.
  Result<std::string> (*decode_and_print)(const Slice& frame, std::int16_t version);
};

template <class Request>
constexpr Direction requests{.api = Request::api,
                             .pick_and_encode =
                                 [](std::int16_t version) {
                                   const auto request = pick_message<Request>(version);
                                   return std::pair(encode_request(request, version, 7), printed(request));
                                 },
                             .decode_and_print =
                                 [](const Slice& frame, std::int16_t /*version*/) {
                                   return decode_request<Request>(frame).transform(printed<Request>);
                                 }};

template <class Request, class Response = typename Request::Response>
constexpr Direction responses{.api = Request::api,
                              .pick_and_encode =
                                  [](std::int16_t version) {
                                    const auto response = pick_message<Response>(version);
                                    return std::pair(encode_response<Request>(response, version, 7), printed(response));
                                  },
                              .decode_and_print =
                                  [](const Slice& frame, std::int16_t version) {
                                    return decode_response<Request>(frame, version).transform(printed<Response>);
                                  }};

void expect_round_trips(const Direction& direction) {
  for (std::int16_t version = direction.api.versions.min; version <= direction.api.versions.max; ++version) {
    for_all_choices([&] {
      const auto [frame, sent] = direction.pick_and_encode(version);
      const Result<std::string> decoded = direction.decode_and_print(Slice(received(frame)), version);
      ASSERT_TRUE(decoded) << decoded.error().what;
      EXPECT_EQ(*decoded, sent) << "version " << version;
    });
  }
}

void expect_damage_is_contained(const Direction& direction) {
  for_all_choices([&] {
    const auto version = static_cast<std::int16_t>(pick(direction.api.versions.min, direction.api.versions.max));
    const std::string whole = received(direction.pick_and_encode(version).first);
    for (int attempt = 0; attempt < 4; ++attempt) {
      const Slice truncated(whole.substr(0, pick(0, static_cast<int>(whole.size()) - 1)));
      EXPECT_FALSE(direction.decode_and_print(truncated, version));

      const Slice changed(mutated(whole));
      take_allocations();
      const Result<std::string> decoded = direction.decode_and_print(changed, version);
      EXPECT_LE(take_allocations().largest, 1024 + (128 * whole.size()));
      EXPECT_TRUE(decoded || !decoded.error().what.empty());
    }
  });
}

template <class Request>
class EveryMessage : public ::testing::Test {};
TYPED_TEST_SUITE(EveryMessage, AllRequests, ApiNames);

TYPED_TEST(EveryMessage, SurvivesARoundTripInEachVersion) {
  expect_round_trips(requests<TypeParam>);
  expect_round_trips(responses<TypeParam>);
}

TYPED_TEST(EveryMessage, FailsWhenTruncatedAndStaysSmallWhenMutated) {
  expect_damage_is_contained(requests<TypeParam>);
  expect_damage_is_contained(responses<TypeParam>);
}

TEST(Wire, WritesClassicAndFlexibleRequestsAsKafkaDefinesThem) {
  const EndTxnRequest request{.transactional_id = "t", .producer_id = 5, .producer_epoch = 6, .committed = true};
  const std::string header = "\0\0\0\7\0\10antipode"s;
  const std::string rest = "t\0\0\0\0\0\0\0\5\0\6\1"s;
  EXPECT_EQ(received(encode_request(request, 2, 7)), "\0\32\0\2"s + header + "\0\1"s + rest);
  EXPECT_EQ(received(encode_request(request, 3, 7)), "\0\32\0\3"s + header + "\0\2"s + rest + '\0');
}

TEST(Wire, SkipsUnknownTaggedFields) {
  const std::string unknown_tags = "\2\5\3abc\11\0"s;
  const Slice frame("\0\0\0\7"s + unknown_tags + "\0\0\0\11\0\20"s + unknown_tags);
  const auto response = decode_response<EndTxnRequest>(frame, 3);
  ASSERT_TRUE(response);
  EXPECT_EQ(response->throttle_time_ms, 9);
  EXPECT_EQ(response->error_code, ErrorCode::not_coordinator);
}

TEST(Wire, NamesTheMessageAndTheBadField) {
  const ListGroupsResponse response{.groups = {{.group_id = "billing"}}};
  const std::string whole = received(encode_response<ListGroupsRequest>(response, 4, 7));
  EXPECT_EQ(decode_response<ListGroupsRequest>(Slice(whole.substr(0, 16)), 4).error().what,
            "malformed ListGroups v4 response: field 'groups.group_id' is cut off or invalid");
  EXPECT_THAT(decode_response<ListGroupsRequest>(Slice(whole + "xy"), 4).error().what, HasSubstr("2 bytes follow"));
}

TEST(Wire, AllocatesNothingForElementsThatAreOnlyClaimed) {
  std::string bytes = "\0\0\0\7\0\0\0\0\0"s;
  append_unsigned_varint(bytes, 1'000'000);
  const Slice frame(bytes + std::string(1'000'000, '\xFF'));
  take_allocations();
  EXPECT_FALSE(decode_response<MetadataRequest>(frame, 12));
  EXPECT_LT(take_allocations().largest, 1024U);
}

TEST(Wire, SharesLargeRecordsAndCopiesSmallOnes) {
  const Slice large(std::string(5000, 'x'));
  const ProduceRequest request{.topic_data = {{.partition_data = {{.records = {.head = "head", .body = Slice("small")}},
                                                                  {.records = {.head = "head", .body = large}}}}}};
  const Frame frame = encode_request(request, 9, 7);
  ASSERT_EQ(frame.size(), 3U);
  EXPECT_EQ(frame[1].view().data(), large.view().data());

  const Slice sent(received(frame));
  const auto decoded = decode_request<ProduceRequest>(sent);
  ASSERT_TRUE(decoded);
  EXPECT_EQ(decoded->topic_data[0].partition_data[0].records.body.view().data(),
            &sent.view()[sent.view().find("headsmall")]);
}

TEST(Wire, DecodesAFrameInItsSendersPiecesWithoutCopyingRecords) {
  const Slice large(std::string(5000, 'x'));
  const ProduceRequest::Partition shared{.records = {.head = "head", .body = large}};
  const ProduceRequest request{
      .topic_data = {{.partition_data = {shared, {.records = {.body = Slice("small")}}, shared}}}};
  for (std::int16_t version = 8; version <= 9; ++version) {  // Only the second has bytes after the last records.
    const Frame frame = encode_request(request, version, 7);
    const auto decoded =
        decode_request<ProduceRequest>(frame[0].share(frame[0].view().substr(4)), std::span(frame).subspan(1));
    ASSERT_TRUE(decoded) << decoded.error().what;
    EXPECT_EQ(printed(*decoded), printed(request));
    EXPECT_EQ(decoded->topic_data[0].partition_data[2].records.body.view().data(), large.view().data());
  }
}

TEST(Wire, SendsANullAsEmptyWhereAVersionForbidsIt) {
  const auto name_in = [](std::int16_t version) {
    const Frame frame = encode_response<MetadataRequest>({.topics = {{}}}, version, 7);
    return decode_response<MetadataRequest>(Slice(received(frame)), version)->topics[0].name;
  };
  EXPECT_EQ(name_in(11), "");
  EXPECT_EQ(name_in(12), std::nullopt);
}

TEST(Wire, LetsAServerRouteAndRefuseRequests) {
  std::string bytes = received(encode_request(EndTxnRequest{}, 3, 7));
  const Slice frame(bytes);
  const auto header = peek_request(frame);
  ASSERT_TRUE(header);
  EXPECT_THAT(*header, ::testing::FieldsAre(26, 3, 7, "antipode"));
  EXPECT_THAT(decode_request<FetchRequest>(Slice(bytes)).error().what, HasSubstr("API key is 26"));
  bytes[3] = 9;
  EXPECT_EQ(decode_request<EndTxnRequest>(Slice(bytes)).error().what, "EndTxn v9 request: UNSUPPORTED_VERSION");
}

TEST(ErrorCodes, BecomeErrorsWithKafkasNameAndVerdict) {
  const Error moved = to_error(ErrorCode::not_leader_or_follower, "fetching");
  EXPECT_EQ(moved.what, "fetching: NOT_LEADER_OR_FOLLOWER");
  EXPECT_EQ(moved.code, 6);
  EXPECT_EQ(moved.outcome, Outcome::retryable);

  const Error unknown = to_error(ErrorCode{999}, "fetching");
  EXPECT_EQ(unknown.what, "fetching: error 999");
  EXPECT_EQ(unknown.outcome, Outcome::refused);

  EXPECT_TRUE(is_denial(ErrorCode::group_authorization_failed));
  EXPECT_FALSE(is_denial(ErrorCode::sasl_authentication_failed));
}

}  // namespace
}  // namespace antipode::protocol
