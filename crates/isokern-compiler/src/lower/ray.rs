//! Ray queries, as calls into the traversal library.
//!
//! A `ray_query` variable is the library's `Query`, which becomes SSA values, and a stack beside it.

use std::sync::LazyLock;

use naga::{RayQueryFunction, Statement, TypeInner};

use super::*;

static RAYS: LazyLock<Unit> = LazyLock::new(|| {
    Unit::library(concat!(
        include_str!("../library/ray.wgsl"),
        include_str!("../library/ray_shapes.wgsl")
    ))
});

/// What goes with a query's variable.
#[derive(Clone)]
pub(super) struct Companions {
    scene: Place,
    stack: Place,
}

impl<'a> Lowerer<'a> {
    /// The layout of what the library's functions take as their `scene`, `q` or `stack`.
    pub(super) fn ray_layout(&mut self, parameter: &str) -> Result<Arc<Layout>> {
        let mut parameters = RAYS.module.functions.iter().flat_map(|(_, f)| &f.arguments);
        let found = parameters.find(|argument| argument.name.as_deref() == Some(parameter));
        let Some(&TypeInner::Pointer { base: ty, .. }) =
            found.map(|f| &RAYS.module.types[f.ty].inner)
        else {
            return Err(Error::internal(format!("the ray library has no `{parameter}`")));
        };
        let frame = std::mem::replace(&mut self.frame, Frame::global(&RAYS));
        let layout = self.layout(ty);
        self.frame = frame;
        layout
    }

    /// The variable for a local, if that is a `ray_query` which the function initialises.
    pub(super) fn declare_query(
        &mut self,
        function: &'a naga::Function,
        handle: Handle<naga::LocalVariable>,
    ) -> Result<Option<Place>> {
        let local = &function.local_variables[handle];
        let TypeInner::RayQuery { .. } = self.frame.unit.module.types[local.ty].inner else {
            return Ok(None);
        };
        let mut structures = Vec::new();
        naga::proc::any_statement(&function.body, &mut |statement| {
            if let Statement::RayQuery {
                query,
                fun: RayQueryFunction::Initialize { acceleration_structure, .. },
            } = *statement
                && function.expressions[query] == Expression::LocalVariable(handle)
            {
                structures.push(acceleration_structure);
            }
            false
        });
        let scenes: Vec<_> = structures
            .into_iter()
            .map(|structure| self.pointer(structure))
            .collect::<Result<_>>()?;
        let one_scene = scenes.iter().all(|scene| scene.access == scenes[0].access);
        self.require(
            one_scene,
            "one `ray_query` variable for two acceleration structures; declare one for each",
        )?;

        let layout = self.ray_layout("q")?;
        let query =
            self.variable(local.name.as_deref().unwrap_or_default(), Space::Private, layout);
        self.store(&query, &Val::Zero)?;
        if let Some(scene) = scenes.into_iter().next() {
            // The library reads only entries that it wrote, so the stack is never cleared.
            let layout = self.ray_layout("stack")?;
            let fresh = self.temporary(layout);
            let stack = self.made.large_locals.entry(local).or_insert(fresh).clone();
            self.made.queries.insert(query.access.var, Companions { scene, stack });
        }
        Ok(Some(query))
    }

    /// Calls the library with the scene, the query, its stack and some scalars.
    fn call_rays(&mut self, name: &str, query: Handle<Expression>, rest: Vec<Val>) -> Result<Val> {
        let query = self.pointer(query)?;
        let Some(Companions { scene, stack }) = self.made.queries.get(&query.access.var).cloned()
        else {
            return Err(self.error("this query is never given to `rayQueryInitialize`"));
        };
        let arguments = [scene, query, stack].map(Val::Pointer).into_iter().chain(rest);
        self.call_library(&RAYS, name, arguments.collect())
    }

    pub(super) fn ray_statement(
        &mut self,
        query: Handle<Expression>,
        function: &RayQueryFunction,
    ) -> Result<()> {
        let (name, argument) = match *function {
            RayQueryFunction::Begin => {
                let query = self.pointer(query)?;
                return self.store(&query, &Val::Zero);
            }
            RayQueryFunction::Initialize { descriptor, .. } => {
                ("query_initialize", Some(descriptor))
            }
            RayQueryFunction::Proceed { .. } => ("query_proceed", None),
            RayQueryFunction::GenerateIntersection { hit_t } => ("query_generate", Some(hit_t)),
            RayQueryFunction::ConfirmIntersection => ("query_confirm", None),
            RayQueryFunction::Terminate => ("query_terminate", None),
        };
        let arguments =
            argument.into_iter().map(|argument| self.value(argument)).collect::<Result<_>>()?;
        let value = self.call_rays(name, query, arguments)?;
        if let RayQueryFunction::Proceed { result } = *function {
            self.define(result, value);
        }
        Ok(())
    }

    /// Reads the committed hit or the candidate with a function of the library.
    pub(super) fn ray_hit(
        &mut self,
        name: &str,
        query: Handle<Expression>,
        committed: bool,
    ) -> Result<Val> {
        let committed = Val::from_iter([self.b.bool(committed)]);
        self.call_rays(name, query, vec![committed])
    }
}
