//! Macros, from the bridge's structs to the lake's and back.

use lake::spec::text::stored_sql;
use lake::spec::{FormatVersion, Macro, MacroDefault, MacroOverload, MacroParameter, ObjectId, ParameterType, Type};
use lake::{Result, bail};

use crate::bridge::ffi::{self, MacroInfo};
use crate::values::lake_type;

/// Fails unless the lake has the type, or each scalar within it.
fn stored_type(ty: &ffi::ParameterType) -> Result<ParameterType> {
    for leaf in ty.leaves.iter().filter(|leaf| *leaf != "NULL") {
        lake_type(leaf)?;
    }
    Ok(match &ty.leaves[..] {
        _ if !ty.nested_sql.is_empty() => ParameterType::Nested(ty.nested_sql.clone()),
        [scalar] if scalar != "NULL" => ParameterType::Scalar(lake_type(scalar)?),
        _ => ParameterType::Any,
    })
}

fn stored_default(parameter: &ffi::MacroParameter, version: FormatVersion) -> Result<MacroDefault> {
    let ty = stored_type(&parameter.default_type)?;
    // A variant's text form reads back as a string, but format 1.0 has nothing better.
    let takes_text = ty != ParameterType::Scalar(Type::Variant) || version < FormatVersion::V1_1;
    Ok(
        match (ty, parameter.default_text.owned(), parameter.default_sql.owned()) {
            (ParameterType::Scalar(ty), Some(text), _) if takes_text => MacroDefault::Literal(text, ty),
            (ParameterType::Any, _, Some(_)) => MacroDefault::Null,
            (_, _, Some(sql)) => MacroDefault::Expression(sql),
            _ => bail!(
                NotSupported,
                "Macro parameter \"{}\" has a default that cannot be stored exactly. Give it the default NULL, and put the value in the body",
                parameter.name
            ),
        },
    )
}

fn stored_overload(overload: &ffi::MacroOverload, lake_name: &str, version: FormatVersion) -> Result<MacroOverload> {
    let mut parameters = Vec::new();
    for parameter in &overload.parameters {
        parameters.push(MacroParameter {
            name: parameter.name.clone(),
            ty: stored_type(&parameter.ty)?,
            default: parameter
                .has_default
                .then(|| stored_default(parameter, version))
                .transpose()?,
        });
    }
    let names: Vec<_> = parameters.iter().map(|parameter| parameter.name.as_str()).collect();
    let sql = stored_sql::mark(&overload.sql, lake_name, &names);
    Ok(MacroOverload { sql, parameters })
}

/// What `CREATE MACRO` says, still without an id.
pub fn new_macro(info: &MacroInfo, schema: ObjectId, lake_name: &str, version: FormatVersion) -> Result<Macro> {
    let overloads = info
        .overloads
        .iter()
        .map(|overload| stored_overload(overload, lake_name, version));
    Ok(Macro {
        id: ObjectId::default(),
        schema,
        name: info.name.clone(),
        returns_table: info.returns_table,
        overloads: overloads.collect::<Result<_>>()?,
    })
}

fn describe_type(ty: &ParameterType) -> ffi::ParameterType {
    let mut described = ffi::ParameterType::default();
    match ty {
        ParameterType::Any => {}
        // As SQL, it is an error on a host that lacks it, and nothing stands in.
        ParameterType::Scalar(ty @ Type::TimestampTzNs) => described.nested_sql = ty.sql(),
        ParameterType::Scalar(ty) => described.leaves.push(ty.sql()),
        ParameterType::Nested(sql) => described.nested_sql.clone_from(sql),
    }
    described
}

fn describe_parameter(parameter: &MacroParameter) -> ffi::MacroParameter {
    let (text, ty, sql) = match &parameter.default {
        None => (None, ParameterType::Any, None),
        Some(MacroDefault::Literal(text, ty)) => (Some(text.clone()), ParameterType::Scalar(*ty), None),
        Some(MacroDefault::Null) => (None, ParameterType::Any, Some("NULL".to_owned())),
        Some(MacroDefault::Expression(sql)) => (None, ParameterType::Any, Some(sql.clone())),
        Some(MacroDefault::Unreadable(text, _)) => (Some(text.clone()), parameter.ty.clone(), None),
    };
    ffi::MacroParameter {
        name: parameter.name.clone(),
        ty: describe_type(&parameter.ty),
        has_default: parameter.default.is_some(),
        default_text: text.into(),
        default_type: describe_type(&ty),
        default_sql: sql.into(),
    }
}

/// Its SQL is as the lake stores it.
pub fn describe_macro(found: &Macro) -> MacroInfo {
    let overload = |overload: &MacroOverload| ffi::MacroOverload {
        sql: overload.sql.clone(),
        parameters: overload.parameters.iter().map(describe_parameter).collect(),
    };
    MacroInfo {
        id: found.id.0,
        name: found.name.clone(),
        returns_table: found.returns_table,
        overloads: found.overloads.iter().map(overload).collect(),
    }
}
