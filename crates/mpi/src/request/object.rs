//! The requests that need an object: persistent, partitioned and generalized ones, and work in the background.

use super::general::General;
use super::partitioned::Partitioned;
use super::{Request, from_nobody, report, set_empty};
use crate::abi::{Handle, HandlePlace, REQUEST_NULL, Status, StatusPlace};
use crate::engine::collective::Schedule;
use crate::engine::message::{self, Post};
use crate::table::{Kind, Table};
use crate::{Result, lock};
use std::sync::{Arc, Mutex, OnceLock};

pub static OBJECTS: Table<Object> = Table::new(Kind::Request);

/// Something that has started.
#[derive(Clone)]
pub enum Activity {
    /// A send that is over already.
    Sent,
    /// A receive from `MPI_PROC_NULL`.
    FromNobody,
    Transfer(message::Request),
    /// A send, a receive, and perhaps a copy of what is sent.
    Exchange(Arc<(Activity, Activity, Schedule)>),
    Task(Arc<OnceLock<Result<Status>>>),
    Partitioned(Arc<Partitioned>),
}

impl Activity {
    /// Starts `work`, which then goes on in whichever thread makes progress.
    pub fn spawn(work: impl Future<Output = Result<Status>> + 'static) -> Self {
        let outcome = Arc::new(OnceLock::new());
        let kept = outcome.clone();
        // SAFETY: what our tasks hold that is not `Send` is pointers to the program's buffers, which any thread may use.
        unsafe { Post::current().spawn(async move { _ = kept.set(work.await) }) };
        Self::Task(outcome)
    }

    fn is_over(&self) -> bool {
        match self {
            Self::Sent | Self::FromNobody => true,
            Self::Transfer(transfer) => Post::current().peek(*transfer).is_some(),
            Self::Exchange(both) => both.0.is_over() && both.1.is_over(),
            Self::Task(outcome) => outcome.get().is_some(),
            Self::Partitioned(transfer) => transfer.is_over(),
        }
    }

    /// Waits until it is over, and stores its status. After the `last` call it must not be used.
    #[inline(always)]
    pub fn conclude(&self, last: bool, status: StatusPlace) -> Result<()> {
        match self {
            Self::Sent => status.set(Status::empty()),
            Self::FromNobody => status.set(from_nobody()),
            &Self::Transfer(transfer) => {
                let post = Post::current();
                report(if last { post.wait(transfer) } else { post.wait_for(|| post.peek(transfer)) }, status)?;
            }
            Self::Exchange(both) => Self::conclude_exchange(&both.0, &both.1, last, status)?,
            Self::Task(outcome) => status.set(Post::current().wait_for(|| outcome.get()).clone()?),
            Self::Partitioned(transfer) => transfer.conclude(last, status)?,
        }
        Ok(())
    }

    #[inline(never)]
    fn conclude_exchange(send: &Self, receive: &Self, last: bool, status: StatusPlace) -> Result<()> {
        receive.conclude(last, status).and(send.conclude(last, StatusPlace::IGNORED))
    }

    fn cancel(&self) {
        match self {
            &Self::Transfer(transfer) => Post::current().cancel(transfer),
            Self::Exchange(both) => [&both.0, &both.1].into_iter().for_each(Self::cancel),
            // It is too late.
            _ => {}
        }
    }

    /// Lets it go on with nobody to ask about it, and keeps `kept` for as long.
    pub fn abandon(&self, kept: impl Sized + 'static) {
        match self {
            &Self::Transfer(transfer) => {
                Self::spawn(async move {
                    Post::current().completion(transfer).await;
                    drop(kept);
                    Ok(Status::empty())
                });
            }
            Self::Exchange(both) => [&both.0, &both.1].into_iter().for_each(|half| half.abandon(both.clone())),
            _ => {}
        }
    }
}

/// Starts a persistent request's work.
struct Starter(Box<dyn Fn() -> Result<Activity>>);

// SAFETY: as for a task.
unsafe impl Send for Starter {}
// SAFETY: it changes nothing that it holds.
unsafe impl Sync for Starter {}

enum Nature {
    Once,
    Persistent(Starter),
    Partitioned(Arc<Partitioned>),
    General(General),
}

pub struct Object {
    /// The communicator whose handler hears of errors.
    pub owner: Handle,
    nature: Nature,
    activity: Mutex<Option<Activity>>,
}

#[inline(never)]
pub fn once(activity: Activity, owner: Handle) -> Result<Handle> {
    OBJECTS.insert(Object { owner, nature: Nature::Once, activity: Some(activity).into() })
}

/// Gives the program an inactive request, which calls `start` each time that it is started.
pub fn persistent(owner: Handle, start: impl Fn() -> Result<Activity> + 'static, place: HandlePlace) -> Result<()> {
    let nature = Nature::Persistent(Starter(Box::new(start)));
    OBJECTS.insert(Object { owner, nature, activity: None.into() }).map(|handle| place.set(handle))
}

pub fn start(handle: Handle, name: &str) -> Result<()> {
    match Request::get(handle, name)? {
        Request::Object(object) => object.start(name).map_err(|error| error.on(object.owner)),
        Request::Null => Err(Kind::Request.invalid(handle, name)),
        _ => Err(error!(ERR_REQUEST, "{name} is not persistent")),
    }
}

impl Object {
    pub fn of_general(general: General) -> Self {
        Self { owner: Handle::NONE, nature: Nature::General(general), activity: None.into() }
    }

    pub fn of_partitioned(owner: Handle, transfer: Arc<Partitioned>) -> Self {
        Self { owner, nature: Nature::Partitioned(transfer), activity: None.into() }
    }

    pub fn partitioned(&self) -> Option<&Arc<Partitioned>> {
        if let Nature::Partitioned(transfer) = &self.nature { Some(transfer) } else { None }
    }

    pub fn general(&self) -> Option<&General> {
        if let Nature::General(general) = &self.nature { Some(general) } else { None }
    }

    fn start(&self, name: &str) -> Result<()> {
        let is_active = lock(&self.activity).is_some();
        let activity = match &self.nature {
            Nature::Once | Nature::General(_) => return Err(error!(ERR_REQUEST, "{name} is not persistent")),
            _ if is_active => return Err(error!(ERR_REQUEST, "{name} is active already")),
            Nature::Persistent(Starter(start)) => start()?,
            Nature::Partitioned(transfer) => transfer.start(),
        };
        *lock(&self.activity) = Some(activity);
        Ok(())
    }

    /// `None` if it is inactive.
    pub fn is_over(&self) -> Option<bool> {
        self.general().map(General::is_complete).or_else(|| lock(&self.activity).as_ref().map(Activity::is_over))
    }

    /// See [`Request::conclude`].
    #[inline(never)]
    pub fn conclude(self: &Arc<Self>, place: Option<HandlePlace>, status: StatusPlace) -> Result<()> {
        // Freeing the handle must not end the object under us.
        let object = self.clone();
        let activity = lock(&object.activity).clone();
        let mut result = match (object.general(), activity) {
            (Some(general), _) => general.conclude(status),
            (_, Some(activity)) => activity.conclude(place.is_some(), status),
            (_, None) => {
                set_empty(status);
                Ok(())
            }
        };
        if let Some(place) = place {
            *lock(&object.activity) = None;
            if matches!(object.nature, Nature::Once | Nature::General(_)) {
                result = result.and(object.free(place.get()));
                place.set(REQUEST_NULL.get());
            }
        }
        result.map_err(|error| error.on(object.owner))
    }

    pub fn cancel(&self) -> Result<()> {
        if let Some(general) = self.general() {
            return general.cancel();
        }
        if self.partitioned().is_some() {
            return Err(error!(ERR_REQUEST, "request is partitioned, and cannot be cancelled").on(self.owner));
        }
        let cancelled = lock(&self.activity).as_ref().map(Activity::cancel);
        cancelled.ok_or_else(|| error!(ERR_REQUEST, "request is not active").on(self.owner))
    }

    /// Ends the program's use of `handle`, which is this object's. What has started goes on.
    pub fn free(self: &Arc<Self>, handle: Handle) -> Result<()> {
        if let Some(general) = self.general() {
            return general.let_go(handle);
        }
        let activity = lock(&self.activity).take();
        activity.inspect(|activity| activity.abandon(()));
        OBJECTS.remove(handle);
        Ok(())
    }
}
