//! Strings, arrays, errors, URLs and the system's version.

use std::ffi::CString;

use crate::runtime::{Id, Object, Owned, objc_release};
use crate::{device, macos, methods};

pub struct Array(pub Vec<Owned>);
pub struct Url(pub String);
struct Failure(String);
struct ProcessInfo;
struct Uninitialised;
struct Text(CString);

#[repr(C)]
struct Version([usize; 3]);

pub fn string(text: &str) -> Owned {
    Owned::new(Text(CString::new(text.replace('\0', " ")).unwrap()))
}

pub fn text(string: &Object) -> &str {
    string.get::<Text>().0.to_str().unwrap()
}

pub fn error(message: &str) -> Id {
    Owned::new(Failure(message.into())).autorelease()
}

/// The result of a `new...error:` method.
pub fn made(result: Result<Owned, String>, failure: &mut Id) -> Id {
    result.map(Owned::give).unwrap_or_else(|message| {
        *failure = error(&message);
        std::ptr::null()
    })
}

/// An `init` method consumes what `alloc` made.
fn replace(uninitialised: &Object, object: Owned) -> Id {
    // SAFETY: the caller gave up its count.
    unsafe { objc_release(uninitialised) };
    object.give()
}

fn slice<'a, T>(start: *const T, len: usize) -> &'a [T] {
    // SAFETY: the caller of the method passes so many elements.
    if len == 0 { &[] } else { unsafe { std::slice::from_raw_parts(start, len) } }
}

methods! {
    "alloc" => |_| -> Id { Owned::new(Uninitialised).give() }
    "new" => |class| -> Id { device::descriptor(class.class.trim_start_matches("_OBJC_CLASS_")).give() }
    "initWithBytes:length:encoding:" => |this, bytes: *const u8, len: usize, _: usize| -> Id {
        replace(this, string(&String::from_utf8_lossy(slice(bytes, len))))
    }
    "UTF8String" => |this| -> *const u8 { text(this).as_ptr() }
    "lengthOfBytesUsingEncoding:" => |this, _: usize| -> usize { text(this).len() }
    "initWithObjects:count:" => |this, objects: *const &Object, len: usize| -> Id {
        replace(this, Owned::new(Array(slice(objects, len).iter().map(|o| o.retain()).collect())))
    }
    "count" => |this| -> usize { this.get::<Array>().0.len() }
    "objectAtIndex:" => |this, index: usize| -> Id { &*this.get::<Array>().0[index] }
    "localizedDescription" => |this| -> Id { string(&this.get::<Failure>().0).autorelease() }
    "fileURLWithPath:" => |_, path: &Object| -> Id { Owned::new(Url(text(path).into())).autorelease() }
    "processInfo" => |_| -> Id { Owned::new(ProcessInfo).autorelease() }
    "operatingSystemVersion" => |_| -> Version { Version([macos()[0], macos()[1], 0]) }
    "operatingSystemVersionString" => |_| -> Id { string(&format!("{:?}", macos())).autorelease() }
}
