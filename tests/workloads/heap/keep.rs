// Rust 1.63 has no black_box.
fn opaque<T>(value: T) -> T {
    let copy = unsafe { std::ptr::read_volatile(&value) };
    std::mem::forget(value);
    copy
}

#[inline(never)]
fn keep_box() {
    Box::leak(opaque(vec![1u8; 70_000].into_boxed_slice()));
}

#[inline(never)]
fn grow_vector() -> usize {
    let mut numbers = Vec::new();
    for number in 0..1024u64 {
        numbers.push(opaque(number));
    }
    opaque(&numbers).len()
}

fn main() {
    keep_box();
    assert_eq!(grow_vector(), 1024);
}
