/*
 * libjvm.so exports tables that describe its own structures, for debuggers. This reads the rows
 * that we need from them. Rows come and go between releases, so each belongs to one feature, and a
 * feature whose rows are missing is not used.
 */
#pragma once

#include "runtime/runtime.h"

enum feature {
	OPTIONAL, /* the code that uses the row tests for it */
	CLASSES,
	FIELDS,
	HEAP,
	MONITORS,
	CARDS,
	PROFILES,
	CODE,
	METHODS,
	SCOPES,
	LINES,
	INTERPRETER,
};

/*
 * A row's name, or its names in several releases, each followed by a space. "T::m" is a member's
 * offset, a static member's address or a constant; "T" is a type's size; "-Flag" is a flag's
 * address.
 */
#define VM_ROWS(ROW)                                                                            \
	ROW(VERSION, CLASSES, "Abstract_VM_Version::_vm_major_version ")                        \
	ROW(FLAGS, CLASSES, "JVMFlag::flags ")                                                  \
	ROW(FLAG_COUNT, CLASSES, "JVMFlag::numFlags ")                                          \
	ROW(FLAG_SIZE, CLASSES, "JVMFlag ")                                                     \
	ROW(FLAG_NAME, CLASSES, "JVMFlag::_name ")                                              \
	ROW(FLAG_ADDRESS, CLASSES, "JVMFlag::_addr ")                                           \
	ROW(SYMBOL_LENGTH, CLASSES, "Symbol::_length ")                                         \
	ROW(SYMBOL_BODY, CLASSES, "Symbol::_body ")                                             \
	ROW(KLASS_SIZE, CLASSES, "Klass ")                                                      \
	ROW(KLASS_NAME, CLASSES, "Klass::_name ")                                               \
	ROW(KLASS_LAYOUT, CLASSES, "Klass::_layout_helper ")                                    \
	ROW(KLASS_SUPER, CLASSES, "Klass::_super ")                                             \
	ROW(KLASS_PRIMARY_SUPERS, CLASSES, "Klass::_primary_supers[0] ")                        \
	ROW(KLASS_CHECK_OFFSET, CLASSES, "Klass::_super_check_offset ")                         \
	ROW(KLASS_SUPER_CACHE, CLASSES, "Klass::_secondary_super_cache ")                       \
	ROW(KLASS_SECONDARY_SUPERS, OPTIONAL, "Klass::_secondary_supers ")                      \
	ROW(KLASS_POOL, CLASSES, "InstanceKlass::_constants ")                                  \
	ROW(POOL_SIZE, CLASSES, "ConstantPool ")                                                \
	ROW(POOL_LENGTH, CLASSES, "ConstantPool::_length ")                                     \
	ROW(POOL_SOURCE_FILE, OPTIONAL, "ConstantPool::_source_file_name_index ")               \
	ROW(MIRROR_KLASS, CLASSES, "java_lang_Class::_klass_offset ")                           \
	ROW(ARRAY_LENGTH, FIELDS, "Array<int>::_length ")                                       \
	ROW(ARRAY_DATA, FIELDS, "Array<u1>::_data Array<u2>::_data ")                           \
	ROW(VM_SYMBOLS, FIELDS, "Symbol::_vm_symbols[0] ")                                      \
	ROW(FIELD_STREAM, OPTIONAL, "InstanceKlass::_fieldinfo_stream ")                        \
	ROW(FIELD_INITIALIZED, OPTIONAL, "FieldInfo::FieldFlags::_ff_initialized ")             \
	ROW(FIELD_INJECTED, OPTIONAL, "FieldInfo::FieldFlags::_ff_injected ")                   \
	ROW(FIELD_GENERIC, OPTIONAL, "FieldInfo::FieldFlags::_ff_generic ")                     \
	ROW(FIELD_CONTENDED, OPTIONAL, "FieldInfo::FieldFlags::_ff_contended ")                 \
	ROW(FIELD_ARRAY, OPTIONAL, "InstanceKlass::_fields ")                                   \
	ROW(FIELD_SLOTS, OPTIONAL, "FieldInfo::field_slots ")                                   \
	ROW(FIELD_TAG_SIZE, OPTIONAL, "FIELDINFO_TAG_SIZE ")                                    \
	ROW(FIELD_INTERNAL, OPTIONAL, "JVM_ACC_FIELD_INTERNAL ")                                \
	ROW(COLLECTED_HEAP, HEAP, "Universe::_collectedHeap ")                                  \
	ROW(HEAP_RESERVED, HEAP, "CollectedHeap::_reserved ")                                   \
	ROW(HEAP_COLLECTIONS, HEAP, "CollectedHeap::_total_collections ")                       \
	ROW(HEAP_COLLECTING, HEAP,                                                              \
	    "CollectedHeap::_is_gc_active CollectedHeap::_is_stw_gc_active ")                   \
	ROW(REGION_START, HEAP, "MemRegion::_start ")                                           \
	ROW(REGION_WORDS, HEAP, "MemRegion::_word_size ")                                       \
	ROW(OOP_BASE, HEAP, "CompressedOops::_narrow_oop._base CompressedOops::_base ")         \
	ROW(OOP_SHIFT, HEAP, "CompressedOops::_narrow_oop._shift CompressedOops::_shift ")      \
	ROW(KLASS_BASE, HEAP,                                                                   \
	    "CompressedKlassPointers::_narrow_klass._base CompressedKlassPointers::_base ")     \
	ROW(KLASS_SHIFT, HEAP,                                                                  \
	    "CompressedKlassPointers::_narrow_klass._shift CompressedKlassPointers::_shift ")   \
	ROW(MIRROR_WORDS, HEAP, "java_lang_Class::_oop_size_offset ")                           \
	ROW(MARK_AGE, HEAP, "markWord::age_mask_in_place ")                                     \
	ROW(MARK_HASH, HEAP, "markWord::hash_mask_in_place ")                                   \
	ROW(MARK_KLASS_SHIFT, OPTIONAL, "markWord::klass_shift ")                               \
	ROW(OBJECT_ALIGNMENT, HEAP, "-ObjectAlignmentInBytes ")                                 \
	ROW(NARROW_OOPS, HEAP, "-UseCompressedOops ")                                           \
	ROW(NARROW_KLASSES, OPTIONAL, "-UseCompressedClassPointers ")                           \
	ROW(COMPACT_HEADERS, OPTIONAL, "-UseCompactObjectHeaders ")                             \
	ROW(USE_G1, OPTIONAL, "-UseG1GC ")                                                      \
	ROW(USE_PARALLEL, OPTIONAL, "-UseParallelGC ")                                          \
	ROW(USE_SERIAL, OPTIONAL, "-UseSerialGC ")                                              \
	ROW(MONITOR_SIZE, MONITORS, "ObjectMonitor ")                                           \
	ROW(MONITOR_OBJECT, MONITORS, "ObjectMonitor::_object ")                                \
	ROW(MONITOR_HEADER, MONITORS, "ObjectMonitor::_header ObjectMonitor::_metadata ")       \
	ROW(BARRIER_SET, CARDS, "BarrierSet::_barrier_set ")                                    \
	ROW(CARD_TABLE, CARDS, "CardTableBarrierSet::_card_table ")                             \
	ROW(CARD_BYTES, CARDS, "CardTable::_byte_map ")                                         \
	ROW(CARD_COUNT, CARDS, "CardTable::_byte_map_size ")                                    \
	ROW(PROFILE_METHOD, PROFILES, "MethodData::_method ")                                   \
	ROW(PROFILE_SIZE, PROFILES, "MethodData::_size ")                                       \
	ROW(METHOD_PROFILE, PROFILES, "Method::_method_data ")                                  \
	ROW(CODE_HEAPS, CODE, "CodeCache::_heaps ")                                             \
	ROW(LIST_LENGTH, CODE, "GrowableArrayBase::_len ")                                      \
	ROW(LIST_DATA, CODE, "GrowableArray<int>::_data ")                                      \
	ROW(CODE_MEMORY, CODE, "CodeHeap::_memory ")                                            \
	ROW(CODE_SEGMENTS, CODE, "CodeHeap::_segmap ")                                          \
	ROW(CODE_SEGMENT_SHIFT, CODE, "CodeHeap::_log2_segment_size ")                          \
	ROW(SPACE_LOW, CODE, "VirtualSpace::_low ")                                             \
	ROW(SPACE_HIGH, CODE, "VirtualSpace::_high ")                                           \
	ROW(BLOCK_SIZE, CODE, "HeapBlock ")                                                     \
	ROW(BLOCK_USED, CODE, "HeapBlock::Header::_used ")                                      \
	ROW(BLOB_NAME, CODE, "CodeBlob::_name ")                                                \
	ROW(BLOB_SIZE, CODE, "CodeBlob::_size ")                                                \
	ROW(BLOB_CODE, OPTIONAL, "CodeBlob::_code_begin ")                                      \
	ROW(BLOB_CODE_OFFSET, OPTIONAL, "CodeBlob::_code_offset ")                              \
	ROW(NMETHOD_STUBS, METHODS, "nmethod::_stub_offset ")                                   \
	ROW(NMETHOD_ID, METHODS, "nmethod::_compile_id ")                                       \
	ROW(NMETHOD_METHOD, METHODS, "CompiledMethod::_method nmethod::_method ")               \
	ROW(METHOD_CONSTANT, METHODS, "Method::_constMethod ")                                  \
	ROW(METHOD_POOL, METHODS, "ConstMethod::_constants ")                                   \
	ROW(METHOD_NAME, METHODS, "ConstMethod::_name_index ")                                  \
	ROW(POOL_HOLDER, METHODS, "ConstantPool::_pool_holder ")                                \
	ROW(NMETHOD_PLACES, SCOPES, "nmethod::_scopes_pcs_offset ")                             \
	ROW(PLACE_SIZE, SCOPES, "PcDesc ")                                                      \
	ROW(PLACE_OFFSET, SCOPES, "PcDesc::_pc_offset ")                                        \
	ROW(PLACE_SCOPE, SCOPES, "PcDesc::_scope_decode_offset ")                               \
	ROW(NMETHOD_DEPENDENCIES, OPTIONAL, "nmethod::_dependencies_offset ")                   \
	ROW(NMETHOD_SCOPES, OPTIONAL, "CompiledMethod::_scopes_data_begin ")                    \
	ROW(NMETHOD_METADATA, OPTIONAL, "nmethod::_metadata_offset ")                           \
	ROW(NMETHOD_IMMUTABLE, OPTIONAL, "nmethod::_immutable_data ")                           \
	ROW(NMETHOD_SCOPES_OFFSET, OPTIONAL, "nmethod::_scopes_data_offset ")                   \
	ROW(BLOB_MUTABLE, OPTIONAL, "CodeBlob::_mutable_data ")                                 \
	ROW(BLOB_RELOCATIONS, OPTIONAL, "CodeBlob::_relocation_size ")                          \
	ROW(EXACT_SCOPES, OPTIONAL, "-DebugNonSafepoints ")                                     \
	ROW(METHOD_SIZE, LINES, "ConstMethod ")                                                 \
	ROW(METHOD_BYTECODES, LINES, "ConstMethod::_code_size ")                                \
	ROW(METHOD_FLAGS, LINES, "ConstMethod::_flags ConstMethod::_flags._flags ")             \
	ROW(METHOD_HAS_LINES, LINES,                                                            \
	    "ConstMethod::_has_linenumber_table ConstMethodFlags::_misc_has_linenumber_table ") \
	ROW(CODELETS, INTERPRETER, "AbstractInterpreter::_code ")                               \
	ROW(CODELETS_START, INTERPRETER, "StubQueue::_stub_buffer ")                            \
	ROW(CODELET_HEADER, INTERPRETER, "InterpreterCodelet ")                                 \
	ROW(CODELET_SIZE, INTERPRETER, "InterpreterCodelet::_size ")                            \
	ROW(CODELET_NAME, INTERPRETER, "InterpreterCodelet::_description ")                     \
	ROW(CODELET_BYTECODE, INTERPRETER, "InterpreterCodelet::_bytecode ")                    \
	ROW(FRAME_LAST_SP, INTERPRETER, "frame::interpreter_frame_last_sp_offset ")

#define ROW_NUMBER(row, feature, names) row,

enum row {
	VM_ROWS(ROW_NUMBER) ROW_COUNT
};

/* The symbols that lead to the tables. */
#define TABLE_SYMBOLS                                                                              \
	"gHotSpotVMStructs", "gHotSpotVMStructEntryArrayStride",                                   \
		"gHotSpotVMStructEntryTypeNameOffset", "gHotSpotVMStructEntryOffsetOffset",        \
		"gHotSpotVMTypes", "gHotSpotVMTypeEntryArrayStride",                               \
		"gHotSpotVMTypeEntryTypeNameOffset", "gHotSpotVMTypeEntrySizeOffset",              \
		"gHotSpotVMIntConstants", "gHotSpotVMIntConstantEntryArrayStride",                 \
		"gHotSpotVMIntConstantEntryNameOffset", "gHotSpotVMIntConstantEntryValueOffset",   \
		"gHotSpotVMLongConstants", "gHotSpotVMLongConstantEntryArrayStride",               \
		"gHotSpotVMLongConstantEntryNameOffset", "gHotSpotVMLongConstantEntryValueOffset", \
		"gHotSpotVMStructEntryFieldNameOffset", "gHotSpotVMStructEntryTypeStringOffset",   \
		"gHotSpotVMStructEntryIsStaticOffset", "gHotSpotVMStructEntryAddressOffset"

/* What is kept of a JVM in its struct runtime_state. */
struct jvm_state {
	uint64_t rows[ROW_COUNT];
	uint8_t widths[ROW_COUNT]; /* in bytes, of a member; 0 if the row is missing */
	uint32_t missing;	   /* a mask of enum feature */
	struct runtime_facts facts;
	uint64_t cards, card_count;
};

_Static_assert(sizeof(struct jvm_state) <= sizeof(struct runtime_state), "jvm_state");

struct jvm {
	struct jvm_state state;
	struct memory *memory;
};

/* False while the JVM has yet to fill them in. */
bool read_tables(struct jvm *jvm, const uint64_t *symbols);

/* Once the JVM has started, which settles them. */
void read_flags(struct jvm *jvm);

/* The first name of a row that a missing feature lacks, for the caller to free; or NULL. */
char *first_missing_row(const struct jvm *jvm);

static inline bool has_row(const struct jvm *jvm, enum row row)
{
	return jvm->state.widths[row];
}

static inline bool has_feature(const struct jvm *jvm, enum feature feature)
{
	return !(jvm->state.missing & (1U << feature | 1U << CLASSES));
}

/* An offset, a size or a constant. */
static inline uint64_t row_value(const struct jvm *jvm, enum row row)
{
	return jvm->state.rows[row];
}

/* A member of the structure at `base`; 0 if it is missing or unreadable. */
static inline uint64_t get_member(const struct jvm *jvm, uint64_t base, enum row row)
{
	return memory_number(jvm->memory, base + jvm->state.rows[row], jvm->state.widths[row]);
}

/* Likewise a static member, or the low byte of a flag. */
#define get_static(jvm, row) get_member(jvm, 0, row)

/*
 * Takes a number from one of the JVM's compressed streams. It has up to five bytes, of which each
 * weighs 64 times the last, and one under 192 ends it.
 */
uint32_t next_number(const struct jvm *jvm, uint64_t *address);
