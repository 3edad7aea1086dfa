//! The Objective-C runtime, as objc2 uses GNUstep's: counted objects, pools and method lookup.

use std::any::{Any, type_name};
use std::cell::RefCell;
use std::collections::BTreeSet;
use std::ffi::{CStr, c_char, c_void};
use std::ops::Deref;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, Once};

use crate::{commands, device, fault, foundation, ignores, rule};

/// More live objects than this is a leak.
const MOST_LIVE: usize = 100_000;

static LIVE: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    /// The objects that await release, and where each open pool's begin.
    static POOLS: RefCell<(Vec<Owned>, Vec<usize>)> = const { RefCell::new((Vec::new(), Vec::new())) };
}

pub struct Object {
    /// A class has none.
    state: Option<Box<dyn Any + Send + Sync>>,
    pub class: &'static str,
}

/// A reference that is not counted.
pub type Id = *const Object;

/// A counted reference.
#[derive(Clone)]
pub struct Owned(Arc<Object>);

impl Drop for Object {
    fn drop(&mut self) {
        LIVE.fetch_sub(1, SeqCst);
    }
}

impl Deref for Owned {
    type Target = Object;

    fn deref(&self) -> &Object {
        &self.0
    }
}

impl Object {
    pub fn get<T: Any>(&self) -> &T {
        let wrong = || fault(&format!("{} is used as {}", self.class, type_name::<T>()));
        self.state.as_ref().and_then(|state| state.downcast_ref()).unwrap_or_else(wrong)
    }

    pub fn retain(&self) -> Owned {
        // SAFETY: every object lives in an `Arc`.
        unsafe {
            Arc::increment_strong_count(self);
            Owned(Arc::from_raw(self))
        }
    }
}

impl Owned {
    pub fn new<T: Any + Send + Sync>(state: T) -> Self {
        extern "C" fn check_leaks() {
            let live = LIVE.load(SeqCst);
            rule!(live == 0, "{live} objects are alive at exit");
        }
        static AT_EXIT: Once = Once::new();
        AT_EXIT.call_once(|| {
            if std::env::var_os("STAND_IN_LEAKS").is_some() {
                // SAFETY: this library is never unloaded.
                unsafe { libc::atexit(check_leaks) };
            }
        });
        rule!(LIVE.fetch_add(1, SeqCst) < MOST_LIVE, "over {MOST_LIVE} objects are alive");
        Self(Arc::new(Object { state: Some(Box::new(state)), class: type_name::<T>() }))
    }

    /// As `new` methods return it.
    pub fn give(self) -> Id {
        Arc::into_raw(self.0)
    }

    /// As other methods return it.
    pub fn autorelease(self) -> Id {
        let id = Arc::as_ptr(&self.0);
        POOLS.with_borrow_mut(|(waiting, _)| waiting.push(self));
        id
    }
}

fn need_pool(action: impl FnOnce() -> String) {
    let open = POOLS.try_with(|pools| !pools.borrow().1.is_empty()).unwrap_or(true);
    rule!(open && !ignores("pool"), "{} without an autorelease pool", action());
}

/// Defines `method`, which finds the implementation of a selector. Each takes its receiver first.
#[macro_export]
macro_rules! methods {
    ($($selector:literal => |$this:tt $(, $arg:tt: $ty:ty)*| $(-> $result:ty)? $body:block)*) => {
        pub fn method(selector: &str) -> Option<*const ()> {
            match selector {
                $($selector => {
                    extern "C" fn call($this: &$crate::runtime::Object, _: usize $(, $arg: $ty)*) $(-> $result)? $body
                    Some(call as *const ())
                })*
                _ => None,
            }
        }
    };
}

macro_rules! classes {
    ($($symbol:ident)*) => {$(
        #[unsafe(no_mangle)]
        static $symbol: Object = Object { state: None, class: stringify!($symbol) };
    )*};
}

classes! {
    _OBJC_CLASS_NSArray _OBJC_CLASS_NSProcessInfo _OBJC_CLASS_NSString _OBJC_CLASS_NSURL
    _OBJC_CLASS_MTLBinaryArchiveDescriptor _OBJC_CLASS_MTLCompileOptions
    _OBJC_CLASS_MTLComputePipelineDescriptor
}

#[unsafe(no_mangle)]
extern "C" fn sel_isEqual(first: *const c_char, second: *const c_char) -> bool {
    first == second
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sel_registerName(name: *const c_char) -> *const c_char {
    static NAMES: Mutex<BTreeSet<Box<CStr>>> = Mutex::new(BTreeSet::new());
    // SAFETY: a C string.
    let (name, mut names) = (unsafe { CStr::from_ptr(name) }, NAMES.lock().unwrap());
    names.insert(name.into());
    names.get(name).unwrap().as_ptr()
}

#[unsafe(no_mangle)]
extern "C" fn sel_getName(selector: *const c_char) -> *const c_char {
    selector
}

#[unsafe(no_mangle)]
unsafe extern "C" fn objc_msg_lookup(receiver: &Object, selector: *const c_char) -> *const () {
    // SAFETY: a selector is its name.
    let selector = unsafe { CStr::from_ptr(selector) }.to_str().unwrap();
    need_pool(|| format!("{selector} is sent"));
    (commands::method(selector).or_else(|| device::method(selector)))
        .or_else(|| foundation::method(selector))
        .unwrap_or_else(|| fault(&format!("{} has no {selector} here", receiver.class)))
}

#[unsafe(no_mangle)]
extern "C" fn objc_retain(object: Option<&Object>) -> Id {
    object.map_or(std::ptr::null(), |object| object.retain().give())
}

#[unsafe(no_mangle)]
extern "C" fn objc_retainAutoreleasedReturnValue(object: Option<&Object>) -> Id {
    objc_retain(object)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn objc_release(object: Id) {
    if object.is_null() {
        return;
    }
    // SAFETY: the caller gives up a count.
    let object = unsafe { Arc::from_raw(object) };
    if Arc::strong_count(&object) == 1 {
        need_pool(|| format!("{} is freed", object.class));
    }
}

#[unsafe(no_mangle)]
extern "C" fn objc_autoreleasePoolPush() -> *mut c_void {
    let depth = POOLS.try_with(|pools| {
        let (waiting, starts) = &mut *pools.borrow_mut();
        starts.push(waiting.len());
        starts.len()
    });
    std::ptr::without_provenance_mut(depth.unwrap_or(0))
}

#[unsafe(no_mangle)]
extern "C" fn objc_autoreleasePoolPop(pool: *mut c_void) {
    let released = POOLS.try_with(|pools| {
        let (waiting, starts) = &mut *pools.borrow_mut();
        rule!(starts.len() == pool.addr(), "pools are closed out of order");
        waiting.split_off(starts.pop().unwrap())
    });
    drop(released);
}

/// objc2 refers to these only on its way to a panic.
macro_rules! unused {
    ($($name:ident)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name() {
            fault(concat!(stringify!($name), " is called"))
        }
    )*};
}

unused!(objc_getClass class_getName object_getClass class_isMetaClass);
