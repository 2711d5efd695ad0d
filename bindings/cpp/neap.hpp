// Neap: an embedded, ordered key-value engine. For C++23 or later; link with libneap.
// SPDX-License-Identifier: Apache-2.0
//
// Start at neap/db.hpp. The contracts in neap.h hold here too, with these conventions:
//
// 1. Keys and values are any bytes. A std::string_view argument is not kept after the call.
// 2. A missing key is an empty std::optional, or false. A failure throws a neap::Error.
// 3. Handles are move-only, and may be destroyed in any order. Using one that has been moved from
//    throws InvalidArgument, and using one whose database has been closed throws Closed.
// 4. Threads may share a Db, Space, Table, View, Snapshot, Pinned or Resources, and Db::close may
//    race any call. A Batch, Cursor, Transaction, Feed or Shipper has one user at a time. As with
//    any object, none may be moved or destroyed while another thread uses it.
// 5. A callback may read and throw. Writing, syncing, closing and the calls of replication throw
//    InvalidArgument there, except in a ProgressListener.

#ifndef NEAP_HPP
#define NEAP_HPP

#if __cplusplus <= 202002L
#error "neap.hpp needs C++23 or later"
#endif

#include "neap/db.hpp"
#include "neap/repair.hpp"

#endif
