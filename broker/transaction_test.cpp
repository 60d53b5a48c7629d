#include "broker/transaction.h"

#include <gtest/gtest.h>

#include <array>

#include "broker/refusal.h"

namespace antipode::broker {
namespace {

using enum ErrorCode;
using Phase = Transaction::Phase;

constexpr Producer first{.id = 7, .epoch = 0};
constexpr Producer second{.id = 7, .epoch = 1};
constexpr std::array partitions{PartitionId{.topic = {{1}}, .partition = 3}};

ErrorCode code(const Result<>& result) { return result ? none : code_of(result.error()); }

Transaction opened() {
  Transaction transaction;
  transaction.initialise({}, 1000, 7, 0).value();
  transaction.add(first, partitions, false, 100).value();
  return transaction;
}

TEST(Transaction, AdmitsWritesOnlyToAddedPartitionsWhileOpen) {
  Transaction transaction = opened();
  EXPECT_EQ(code(transaction.check_write(first, partitions[0])), none);
  EXPECT_EQ(code(transaction.check_write(first, PartitionId{})), invalid_txn_state);
  EXPECT_EQ(code(transaction.check_write(first, std::nullopt)), invalid_txn_state);
  EXPECT_EQ(code(transaction.check_write({8, 0}, partitions[0])), invalid_producer_id_mapping);
  transaction.end(first, true, 200).value();
  EXPECT_EQ(code(transaction.check_write(first, partitions[0])), invalid_txn_state);
}

TEST(Transaction, RepeatsAnOutcomeButNeverReversesIt) {
  Transaction transaction = opened();
  transaction.end(first, true, 200).value();
  EXPECT_EQ(code(transaction.end(first, false, 200)), invalid_txn_state);
  EXPECT_EQ(code(transaction.add(first, partitions, false, 200)), concurrent_transactions);
  transaction.complete(300);
  EXPECT_EQ(code(transaction.end(first, true, 300)), none);
  EXPECT_EQ(code(transaction.end(first, false, 300)), invalid_txn_state);
}

TEST(Transaction, IsAbortedUnderTheSuccessorsEpoch) {
  Transaction transaction = opened();
  transaction.initialise({}, 1000, 8, 200).value();
  EXPECT_EQ(transaction.phase, Phase::aborting);
  EXPECT_EQ(transaction.marker, second);
  transaction.complete(300);
  EXPECT_EQ(code(transaction.end(first, true, 300)), producer_fenced);
  EXPECT_EQ(code(transaction.initialise(first, 1000, 8, 300)), producer_fenced);
}

TEST(Transaction, GivesTheSameEpochToARetriedBump) {
  Transaction transaction;
  transaction.initialise({}, 1000, 7, 0).value();
  transaction.initialise(first, 1000, 8, 0).value();
  transaction.initialise(first, 1000, 8, 0).value();
  EXPECT_EQ(transaction.producer, second);
}

TEST(Transaction, TakesANewIdWhenItsEpochsRunOut) {
  Transaction transaction = opened();
  transaction.producer.epoch = 32766;
  transaction.initialise({}, 1000, 8, 200).value();
  EXPECT_EQ(transaction.marker, (Producer{7, 32767}));
  EXPECT_EQ(transaction.producer, (Producer{8, 0}));
}

TEST(Transaction, TimesOutFromItsFirstAddition) {
  Transaction transaction = opened();
  transaction.add(first, {}, true, 900).value();
  EXPECT_FALSE(transaction.overdue(1100));
  EXPECT_TRUE(transaction.overdue(1101));
  EXPECT_EQ(code(transaction.initialise({}, max_transaction_timeout_ms + 1, 8, 0)), invalid_transaction_timeout);
}

TEST(Transaction, SurvivesStorageAndRefusesOtherFormats) {
  std::string bytes = encode(opened());
  EXPECT_EQ(decode_transaction(bytes).value(), opened());
  EXPECT_FALSE(decode_transaction(bytes.substr(0, bytes.size() - 1)));
  bytes[0] = 2;
  EXPECT_FALSE(decode_transaction(bytes));
}

}  // namespace
}  // namespace antipode::broker
