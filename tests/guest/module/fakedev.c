/*
 * /dev/fakedev stands for a device whose registers change when they are read. Its page starts out
 * not accessed, and the CPU marks it at the first read by anyone. The module also holds a word of
 * kernel memory that no report may depend on, and counts reads of user memory that could deadlock.
 */
#include <linux/kprobes.h>
#include <linux/miscdevice.h>
#include <linux/mm.h>
#include <linux/module.h>

#include <asm/irq_regs.h>

#include "fakedev.h"

static unsigned long registers;
static unsigned long secret = FAKEDEV_SECRET;
static unsigned long secret_address;
module_param(secret_address, ulong, 0444);

/* Reads of user memory from interrupted kernel code: all, and those into vmalloc memory. */
static unsigned long kernel_mode_reads, locking_reads;
module_param(kernel_mode_reads, ulong, 0644);
module_param(locking_reads, ulong, 0644);

static int map_registers(struct file *file, struct vm_area_struct *vma)
{
	pgprot_t unread = __pgprot(pgprot_val(vma->vm_page_prot) & ~_PAGE_ACCESSED);

	return remap_pfn_range(vma, vma->vm_start, __pa(registers) >> PAGE_SHIFT, PAGE_SIZE,
			       unread);
}

static int note_access(pte_t *entry, unsigned long address, void *accessed)
{
	*(bool *)accessed = pte_young(*entry);
	return 0;
}

/* Any request asks whether the page at that address has been accessed. */
static long was_accessed(struct file *file, unsigned int request, unsigned long address)
{
	bool accessed = false;

	return apply_to_page_range(current->mm, address, PAGE_SIZE, note_access, &accessed)
		       ?: accessed;
}

static int note_read(struct kprobe *probe, struct pt_regs *regs)
{
	struct pt_regs *interrupted = get_irq_regs();

	if (interrupted && !user_mode(interrupted)) {
		kernel_mode_reads++;
		locking_reads += is_vmalloc_addr((void *)regs_get_kernel_argument(regs, 0));
	}
	return 0;
}

static const struct file_operations operations = {
	.owner = THIS_MODULE,
	.mmap = map_registers,
	.unlocked_ioctl = was_accessed,
};
static struct miscdevice device = { MISC_DYNAMIC_MINOR, "fakedev", &operations };
static struct kprobe reader = { .symbol_name = "copy_from_user_nofault", .pre_handler = note_read };

static int __init load(void)
{
	int error = register_kprobe(&reader);

	if (error)
		return error;
	secret_address = (unsigned long)&secret;
	registers = get_zeroed_page(GFP_KERNEL);
	error = registers ? misc_register(&device) : -ENOMEM;
	if (error) {
		free_page(registers);
		unregister_kprobe(&reader);
	}
	return error;
}

static void __exit unload(void)
{
	misc_deregister(&device);
	free_page(registers);
	unregister_kprobe(&reader);
}

module_init(load);
module_exit(unload);
MODULE_DESCRIPTION("A device that notices reads");
MODULE_LICENSE("Dual BSD/GPL");
