//! The place in the C library's file that holds a program.
//!
//! The library is built with an empty slot among its constants. To fill that in a
//! copy of the file takes no compiler or linker. The program is then in memory once
//! the copy is loaded, so a client may remove the file, as nutpie does.

/// It holds a mark, then a name and a program that each end in a zero.
pub type Slot = [u8; 1 << 20];

const MARK: &[u8] = b"\xffThe Stan program for ergode:\xff";

pub const fn empty_slot() -> Slot {
    let mut slot = [0; size_of::<Slot>()];
    slot.split_at_mut(MARK.len()).0.copy_from_slice(MARK);
    slot
}

/// The name and the program in a slot.
pub fn contents(slot: &Slot) -> Result<(&str, &str), &'static str> {
    let parts = slot[MARK.len()..].split(|&byte| byte == 0);
    let mut texts = parts.map(|part| str::from_utf8(part).ok());
    match (texts.next().flatten(), texts.next().flatten()) {
        (Some(name), Some(program)) if !name.is_empty() => Ok((name, program)),
        _ => Err("this library has no program; `ergode library MODEL.stan` makes one that has"),
    }
}

/// Puts a name and a program in the empty slot of a library's file.
pub fn fill(file: &mut [u8], name: &str, program: &str) -> Result<(), String> {
    const ROOM: usize = size_of::<Slot>() - MARK.len();
    // A zero can only be in a comment or a string.
    let text = format!("{name}\0{}\0", program.replace('\0', " "));
    if text.len() > ROOM {
        return Err("the program is too long: a library has room for 1 MB".into());
    }
    // The code that looks for the mark has it too, but with no zeros after it.
    let is_empty_slot = |bytes: &[u8]| {
        let rest = bytes.strip_prefix(MARK);
        rest.is_some_and(|rest| rest.iter().all(|&byte| byte == 0))
    };
    let start = file.windows(size_of::<Slot>()).position(is_empty_slot);
    let start = start.ok_or("it is not ergode's C library, or it has a program already")?;
    file[start + MARK.len()..][..text.len()].copy_from_slice(text.as_bytes());
    Ok(())
}
