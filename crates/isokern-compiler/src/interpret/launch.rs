//! Runs the workgroups of a launch, and tells a wait that will end from one that cannot.

use super::Memory;
use super::code::{Action, Code};
use super::findings::{Finding, FindingKind, Log, Shape};
use super::lanes::LANES;
use super::order::Order;
use super::shadow::Shadow;
use super::subgroup::{State, Subgroup};
use crate::ir::{Space, Span};
use cranelift_entity::EntityRef;

/// What memory holds before it is written or cleared: something that shows if it is relied on.
const UNDEFINED: u8 = 0xa5;

/// A stuck subgroup whose loop has a barrier lets the others past it within this many rounds.
const PATIENCE: u32 = 4;

/// Everything that the subgroups of a launch share.
pub struct Launch<'a, 'b> {
    pub code: &'a Code,
    pub shape: Shape,
    /// The index of the running workgroup.
    pub workgroup: usize,
    pub values: &'a [u8],
    pub buffers: &'a mut [Memory<'b>],
    pub shared: Vec<u8>,
    pub private: Vec<u8>,
    /// One for each variable that invocations could race on, by index.
    pub shadows: Vec<Option<Shadow>>,
    pub order: Order,
    pub log: Log<'a>,
    /// Counts the writes that changed memory.
    pub version: u64,
    /// Counts the steps of the running workgroup.
    pub steps: u64,
    /// Whether a subnormal has been noted.
    pub met_subnormal: bool,
}

pub fn run(
    code: &Code,
    groups: [u32; 3],
    values: &[u8],
    buffers: &mut [Memory],
    step_limit: u64,
) -> Vec<Finding> {
    let invocations = code.invocations();
    let mut shadows: Vec<_> = code.variables.values().map(|_| None).collect();
    for site in code.sites.iter().filter(|site| matches!(site.action, Action::Store)) {
        let variable = &code.variables[site.var];
        if !site.atomic && variable.space != Space::Private {
            let shared = variable.space == Space::Workgroup;
            shadows[site.var.index()].get_or_insert_with(|| Shadow::new(&variable.layout, shared));
        }
    }
    let mut launch = Launch {
        code,
        shape: Shape { groups, size: code.interface.workgroup_size },
        workgroup: 0,
        values,
        buffers,
        shared: vec![UNDEFINED; code.workgroup_bytes],
        private: vec![UNDEFINED; code.private_bytes * invocations],
        shadows,
        order: Order::default(),
        log: Log::new(&code.sources),
        version: 0,
        steps: 0,
        met_subnormal: false,
    };
    let mut subgroups: Vec<_> = (0..invocations)
        .step_by(LANES)
        .map(|first| Subgroup::new(code, first..invocations.min(first + LANES)))
        .collect();
    let count = groups.iter().fold(1, |count: usize, &side| count.saturating_mul(side as usize));
    while launch.workgroup < count && launch.run_workgroup(&mut subgroups, step_limit) {
        launch.workgroup += 1;
    }
    for (variable, shadow) in code.variables.values().zip(&launch.shadows) {
        if shadow.as_ref().is_some_and(Shadow::has_forgotten) {
            launch.log.add(FindingKind::Note, [variable.span; 2], || {
                format!(
                    "the launch touches too much of `{}` to remember it all, so a race between \
                     distant workgroups may have been missed",
                    variable.name
                )
            });
        }
    }
    let notes = code.interface.caveats.iter().map(|caveat| Finding {
        kind: FindingKind::Note,
        message: caveat.message.clone(),
        location: caveat.location.clone(),
        count: 1,
    });
    launch.log.findings.into_iter().chain(notes).collect()
}

impl Launch<'_, '_> {
    /// Returns whether the workgroup came to its end.
    fn run_workgroup(&mut self, subgroups: &mut [Subgroup], step_limit: u64) -> bool {
        self.order.begin_workgroup(self.code.invocations());
        self.steps = 0;
        subgroups.iter_mut().for_each(|subgroup| subgroup.restart(self.code));
        let mut idle_rounds = 0;
        loop {
            idle_rounds += 1;
            for subgroup in subgroups.iter_mut().filter(|it| it.state == State::Running) {
                if subgroup.stuck.is_none_or(|stuck| stuck.version != self.version) {
                    idle_rounds = 0;
                }
                subgroup.run(self);
            }
            if subgroups.iter().all(|subgroup| subgroup.state == State::Done) {
                return true;
            }
            if idle_rounds > PATIENCE {
                let stuck = |it: &Subgroup| it.stuck.filter(|stuck| stuck.version == self.version);
                if let Some(stuck) = subgroups.iter().find_map(stuck) {
                    let why = "repeats this loop with nothing changed, and no invocation that is \
                               running can change what it reads";
                    self.hang(stuck.span, stuck.local, why);
                    return false;
                }
            }
            let running = subgroups.iter().find(|subgroup| subgroup.state == State::Running);
            if self.steps > step_limit {
                let looping = subgroups.iter().find(|subgroup| subgroup.state != State::Done);
                if let Some((span, local)) = running.or(looping).map(|it| it.place(self.code)) {
                    let why = format!(
                        "is still running after its workgroup has taken {step_limit} steps, the \
                         checker's limit"
                    );
                    self.hang(span, local, &why);
                }
                return false;
            }
            if running.is_none() {
                self.pass_barrier(subgroups);
            }
        }
    }

    fn hang(&mut self, span: Span, local: usize, why: &str) {
        let describe = || format!("{} {why}", self.shape.invocation(self.workgroup, local));
        self.log.add(FindingKind::Hang, [span; 2], describe);
    }

    /// Lets the waiting subgroups go on, and reports an invocation that is not among them.
    fn pass_barrier(&mut self, subgroups: &mut [Subgroup]) {
        let Some(waiting) = subgroups.iter().find(|it| it.state == State::Waiting) else { return };
        let absent = subgroups.iter().find_map(|other| other.first_absent_from(waiting));
        if let Some(absent) = absent {
            let (span, local) = waiting.place(self.code);
            let absent = self.shape.invocation(self.workgroup, absent);
            self.hang(span, local, &format!("waits at this barrier, but {absent} does not come"));
        }
        self.order.workgroup_barrier();
        for subgroup in subgroups.iter_mut().filter(|it| it.state == State::Waiting) {
            subgroup.state = State::Running;
        }
    }
}
