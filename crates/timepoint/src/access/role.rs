//! Who somebody is, and the groups that a route is open to.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Admin,
    Dispatcher,
    /// One operator.
    Driver,
    /// A gateway that reports for any vehicle.
    Fleet,
    /// The driver app's broker password, which is the same on every phone.
    App,
    /// One vehicle's tracker.
    Device,
    /// Sees what staff see, and changes nothing.
    Reader,
    /// Sees what riders see, where that needs a token.
    Rider,
}

impl Role {
    const ALL: [Self; 8] = [
        Self::Admin,
        Self::Dispatcher,
        Self::Driver,
        Self::Fleet,
        Self::App,
        Self::Device,
        Self::Reader,
        Self::Rider,
    ];
    pub const NAMES: [&str; 8] =
        ["admin", "dispatcher", "driver", "fleet", "app", "device", "reader", "rider"];

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|role| role.name() == name)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Roles(pub &'static [Role]);

impl Roles {
    pub const ALL: Self = Self(&Role::ALL);
    pub const ADMIN: Self = Self(&[Role::Admin]);
    pub const DISPATCH: Self = Self(&[Role::Admin, Role::Dispatcher]);
    /// The systems that send for a whole fleet or city.
    pub const GATEWAYS: Self = Self(&[Role::Admin, Role::Fleet]);

    pub const STAFF: Self = Self(&[Role::Admin, Role::Dispatcher, Role::Reader]);
    /// Those who make and end runs.
    pub const CREW: Self = Self(&[Role::Admin, Role::Dispatcher, Role::Driver]);
    pub const PEOPLE: Self = Self(&[Role::Admin, Role::Dispatcher, Role::Driver, Role::Reader]);
    pub const REPORTERS: Self =
        Self(&[Role::Admin, Role::Driver, Role::Fleet, Role::App, Role::Device]);

    pub fn has(self, role: Role) -> bool {
        self.0.contains(&role)
    }
}
