//! RocksDB's tuning.

use std::thread;

use anyhow::Result;

use super::MIN_BLOB_BYTES;
use super::sys::*;
use crate::engines::{CACHE_BYTES, Feature, MEMTABLE_BYTES, TTL_SECONDS};

const MEMTABLES: usize = 4;
/// With the usual blocks, hundreds of nearly empty memtables would use up their shared budget.
const SMALL_ARENA_BLOCK_BYTES: usize = 64 << 10;

/// The caller owns the result.
pub fn tuned(blobs: bool, feature: Option<Feature>) -> Result<*mut rocksdb_options_t> {
    let cores = thread::available_parallelism()?.get();
    // SAFETY: every handle is fresh. The options keep their own references to the cache and the
    // table settings, and those take over the filter.
    unsafe {
        #[cfg(recent_rocksdb)]
        let cache = rocksdb_cache_create_hyper_clock(CACHE_BYTES, 0);
        #[cfg(not(recent_rocksdb))]
        let cache = rocksdb_cache_create_lru(CACHE_BYTES);
        let table = rocksdb_block_based_options_create();
        rocksdb_block_based_options_set_block_cache(table, cache);
        let filter = rocksdb_filterpolicy_create_bloom_full(10.0);
        rocksdb_block_based_options_set_filter_policy(table, filter);

        let options = rocksdb_options_create();
        rocksdb_options_set_create_if_missing(options, 1);
        rocksdb_options_set_block_based_table_factory(options, table);
        rocksdb_options_set_compression(options, rocksdb_no_compression as _);
        rocksdb_options_set_write_buffer_size(options, MEMTABLE_BYTES);
        rocksdb_options_set_max_write_buffer_number(options, MEMTABLES as _);
        rocksdb_options_increase_parallelism(options, cores.max(4) as _);
        if blobs {
            rocksdb_options_set_enable_blob_files(options, 1);
            rocksdb_options_set_min_blob_size(options, MIN_BLOB_BYTES as _);
            rocksdb_options_set_enable_blob_gc(options, 1);
            rocksdb_options_set_blob_cache(options, cache);
        }
        match feature {
            Some(Feature::Merges) => {
                rocksdb_options_set_uint64add_merge_operator(options);
                // Sums do not depend on order, so writers need not wait for each other's inserts.
                rocksdb_options_set_unordered_write(options, 1);
            }
            Some(Feature::Feed) => rocksdb_options_set_WAL_ttl_seconds(options, TTL_SECONDS as _),
            Some(Feature::Spaces(_)) => {
                rocksdb_options_set_create_missing_column_families(options, 1);
                rocksdb_options_set_db_write_buffer_size(options, MEMTABLES * MEMTABLE_BYTES);
                rocksdb_options_set_arena_block_size(options, SMALL_ARENA_BLOCK_BYTES);
            }
            Some(Feature::Lz4) => {
                rocksdb_options_set_compression(options, rocksdb_lz4_compression as _)
            }
            Some(Feature::Conditions | Feature::Ttl) | None => {}
        }
        rocksdb_block_based_options_destroy(table);
        rocksdb_cache_destroy(cache);
        Ok(options)
    }
}
