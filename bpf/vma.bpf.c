/*
 * Searches the kernel's tree of mappings with no lock: a maple tree, or before Linux 6.1 a
 * red-black tree. bpf_find_vma() would write to the target's mmap lock and raise a second interrupt
 * for each sample. The tree may change under the search, so its result counts only if it describes
 * itself as this process's and this address's.
 */
#include "vma.h"

#include <linux/stat.h>

#define VM_MAYSHARE 0x80
/* VM_PFNMAP, VM_IO and VM_MIXEDMAP: a driver needs one of them to map what is not memory. */
#define VM_DRIVER_PAGES (0x400 | 0x4000 | 0x10000000)

/* A pointer to a node has the node's type in its low bits. */
#define NODE_ALIGNMENT 256
#define NODE_TYPE(pointer) ((pointer) >> 3 & 15)
#define MOST_PIVOTS 15
/* Linux 6.1 gives a whole chain of calls only 512 bytes of stack. */
#define PIVOTS_AT_ONCE 4
/* A node has at least four children, so this is enough for millions of mappings. */
#define MOST_LEVELS 12
/* A red-black tree of a million mappings is at most this deep. */
#define MOST_RB_LEVELS 40

static __always_inline bool has_maple_tree(void)
{
	return bpf_core_field_exists(((struct mm_struct *)0)->mm_mt);
}

/* What a node holds for the address. Each pivot is the last address of the slot with its index. */
__noinline __u64 maple_child(__u64 pointer, __u64 address)
{
	/* Older kernels verify a global function even if nothing calls it. */
	if (!has_maple_tree())
		return 0;

	const char *node = (const char *)(pointer & -NODE_ALIGNMENT);
	bool has_gaps = NODE_TYPE(pointer) == bpf_core_enum_value(enum maple_type, maple_arange_64);
	const struct maple_arange_64 *narrow = (const void *)node;
	const struct maple_range_64 *wide = (const void *)node;
	const char *slots = has_gaps ? (const char *)narrow->slot : (const char *)wide->slot;
	const char *first_pivot = (const char *)wide->pivot;
	__u64 pivots[PIVOTS_AT_ONCE], at, child;

	for (at = 0; at < MOST_PIVOTS && first_pivot + at * sizeof(*pivots) < slots; at++) {
		if (at % PIVOTS_AT_ONCE == 0)
			bpf_probe_read_kernel(pivots, sizeof(pivots),
					      first_pivot + at * sizeof(*pivots));
		if (pivots[at % PIVOTS_AT_ONCE] >= address)
			break;
	}
	bpf_probe_read_kernel(&child, sizeof(child), slots + at * sizeof(child));
	return child;
}

/* This and the next give a struct vm_area_struct that may hold the address, or 0. */
static __always_inline __u64 search_maple_tree(const struct mm_struct *mm, __u64 address)
{
	__u64 entry = (__u64)BPF_CORE_READ(mm, mm_mt.ma_root);
	bool leaf = false;

	for (int level = 0; level < MOST_LEVELS && entry && !leaf; level++) {
		leaf = NODE_TYPE(entry) == bpf_core_enum_value(enum maple_type, maple_leaf_64);
		entry = maple_child(entry, address);
	}
	return leaf ? entry : 0;
}

/* Global, so that its locals are not in the frame of every search on newer kernels. */
__noinline __u64 search_rb_tree(__u64 mm_address, __u64 address)
{
	if (has_maple_tree())
		return 0;

	const struct rb_node *node = BPF_CORE_READ((struct mm_struct *)mm_address, mm_rb.rb_node);

	for (int level = 0; level < MOST_RB_LEVELS && node; level++) {
		const struct vm_area_struct *area =
			(void *)node - bpf_core_field_offset(struct vm_area_struct, vm_rb);

		if (address >= BPF_CORE_READ(area, vm_end))
			node = BPF_CORE_READ(node, rb_right);
		else if (address < BPF_CORE_READ(area, vm_start))
			node = BPF_CORE_READ(node, rb_left);
		else
			return (__u64)area;
	}
	return 0;
}

/* From Linux 6.12, a mapping stays in the tree while its successor's pages are put in its place. */
static __always_inline bool is_being_changed(const struct vm_area_struct *area,
					     const struct mm_struct *mm)
{
	const struct mm_struct___seqcount *newer = (const void *)mm;

	if (!bpf_core_field_exists(area->vm_lock_seq))
		return false;
	if (bpf_core_field_exists(newer->mm_lock_seq.sequence))
		return BPF_CORE_READ(area, vm_lock_seq) ==
		       BPF_CORE_READ(newer, mm_lock_seq.sequence);
	return BPF_CORE_READ(area, vm_lock_seq) == BPF_CORE_READ(mm, mm_lock_seq);
}

__noinline int describe_vma(__u64 area_address, __u64 mm, struct vma *vma)
{
	const struct vm_area_struct *area = (const void *)area_address;

	if (!vma)
		return 0;

	const struct file *file = BPF_CORE_READ(area, vm_file);
	const struct inode *inode = file ? BPF_CORE_READ(file, f_mapping, host) : NULL;
	__u64 flags = BPF_CORE_READ(area, vm_flags);
	/* A private mapping of /dev/zero keeps its file, but has no driver's operations. */
	bool of_device = file && (BPF_CORE_READ(inode, i_mode) & S_IFMT) != S_IFREG &&
			 BPF_CORE_READ(area, vm_ops);

	*vma = (struct vma){
		.start = BPF_CORE_READ(area, vm_start),
		.end = BPF_CORE_READ(area, vm_end),
		.ordinary = !(flags & VM_DRIVER_PAGES) && !of_device &&
			    !is_being_changed(area, (const void *)mm),
	};
	if (!inode || !(flags & VM_MAYSHARE))
		return 0;

	/* Numbers repeat between file systems, and an inode's memory is used again. */
	__u64 number = hash_mix(BPF_CORE_READ(inode, i_generation), BPF_CORE_READ(inode, i_ino));

	vma->object = hash_mix(number, (__u64)inode) ?: 1;
	vma->offset = BPF_CORE_READ(area, vm_pgoff) * settings.page_size;
	return 0;
}

__noinline int find_vma(const struct sample *sample, __u64 address, struct vma *vma)
{
	if (!sample || !vma)
		return false;

	const struct mm_struct *mm = (const void *)sample->mm;
	__u64 entry = has_maple_tree() ? search_maple_tree(mm, address)
				       : search_rb_tree(sample->mm, address);

	/* The process of a late sample may have gone, and another have got its mm_struct. */
	if (entry && BPF_CORE_READ((const struct vm_area_struct *)entry, vm_mm) == mm &&
	    (!sample->late || mm_id(mm) == sample->address_space)) {
		describe_vma(entry, sample->mm, vma);
		if (address >= vma->start && address < vma->end)
			return true;
	}
	*vma = (struct vma){};
	return false;
}
